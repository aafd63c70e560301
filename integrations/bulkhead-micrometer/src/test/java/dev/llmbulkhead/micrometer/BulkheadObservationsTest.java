package dev.llmbulkhead.micrometer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import io.micrometer.common.KeyValue;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationHandler;
import io.micrometer.observation.ObservationRegistry;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BulkheadObservationsTest {
  private static final LlmRequest REQUEST = LlmRequest.builder().user("a secret prompt").build();
  private static final CallOptions ACME = CallOptions.defaults().withTenant("acme");

  private final List<Observation.Context> started = new CopyOnWriteArrayList<>();
  private final List<Observation.Context> stopped = new CopyOnWriteArrayList<>();
  private volatile String failsOn = "";
  private final ObservationRegistry registry = recording();
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder("m", 1)
          .fairQueue(5)
          .admissionClass("chat", ClassLimits.none())
          .deployment("east", Deployment.of())
          .timeSource(time)
          .tracer(BulkheadObservations.of(registry))
          .build();

  @Test
  void aWaitLastsUntilItsGrantAndKeepsTheParentOfTheThreadThatAsked() {
    Permit first = bulkhead.acquire(REQUEST).orElseThrow();
    var second = observation("asker").observe(() -> bulkhead.acquireAsync(REQUEST, ACME));
    assertThat(started).hasSize(2);
    assertThat(stopped).hasSize(1);

    observation("releaser").observe(first::close);
    time.advance(Duration.ZERO);

    second.join().orElseThrow().close();
    assertThat(stopped).isEqualTo(started);
    assertThat(stopped.getFirst().getParentObservation()).isNull();
    assertThat(parentOfLast()).isEqualTo("asker");
    assertThat(stopped.getLast().getContextualName()).isEqualTo("wait m");
    assertThat(keysOfLast())
        .isEqualTo(
            "bulkhead=m class=chat constraint=none deployment=east limit=none outcome=admitted"
                + " reason=none");
  }

  @Test
  void everyWayToGiveUpEndsItOnceAndNamesWhatHeldTheCall() {
    try (Permit _ = bulkhead.acquire(REQUEST).orElseThrow()) {
      var _ = bulkhead.acquireAsync(REQUEST, ACME.withTimeout(Duration.ofSeconds(1)));
      time.advance(Duration.ofSeconds(1));
      assertThat(keysOfLast())
          .isEqualTo(
              "bulkhead=m class=chat constraint=global deployment=none limit=slots"
                  + " outcome=rejected reason=timeout");

      bulkhead.acquireAsync(REQUEST).cancel(false);
      time.advance(Duration.ZERO);
      assertThat(keysOfLast()).contains("reason=aborted");

      bulkhead.run(REQUEST, ACME.withMode(Mode.OBSERVE), _ -> "served");
      assertThat(keysOfLast()).contains("limit=slots outcome=bypassed reason=concurrency_limit");

      var _ = bulkhead.acquireAsync(REQUEST);
      bulkhead.close();
      time.advance(Duration.ZERO);
      assertThat(keysOfLast()).contains("reason=shutdown");
    }
    assertThat(stopped).hasSize(5).isEqualTo(started);
  }

  @Test
  void aPreviewIsNoWaitButEachItemOfABatchIs() throws Exception {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 20).tracer(BulkheadObservations.of(registry)).build();
    bulkhead.wouldAdmit(REQUEST, ACME);

    try (var _ = observation("job").start().openScope()) {
      bulkhead.batch(List.of(1, 2), _ -> REQUEST).run((item, _) -> item);
    }

    assertThat(stopped).hasSize(2);
    assertThat(parentOfLast()).isEqualTo("job");
  }

  @Test
  void aParentTravelsWithItsCallerUntilANearerOneIsOpened() throws Exception {
    var parent = observation("asker").observe(BulkheadObservations::parent);
    CallerContext caller = CallerContext.anonymous().withAttachment(parent);
    Runnable call = () -> bulkhead.run(REQUEST, _ -> "served");

    Thread.startVirtualThread(() -> caller.run(call)).join();
    assertThat(parentOfLast()).isEqualTo("asker");

    caller.run(() -> observation("tool").observe(call));
    assertThat(parentOfLast()).isEqualTo("tool");
  }

  @ParameterizedTest
  @ValueSource(strings = {"start", "stop"})
  void aHandlerThatThrowsFailsNoCall(String step) {
    failsOn = step;

    String answer = bulkhead.run(REQUEST, _ -> "served");

    assertThat(answer).isEqualTo("served");
    assertThat(bulkhead.stats().hookErrors()).isEqualTo(1);
    assertThat(bulkhead.stats().inFlight()).isZero();
  }

  private Observation observation(String name) {
    return Observation.createNotStarted(name, registry);
  }

  private String parentOfLast() {
    return stopped.getLast().getParentObservation().getContextView().getName();
  }

  private String keysOfLast() {
    return stopped.getLast().getAllKeyValues().stream()
        .map((KeyValue each) -> each.getKey() + "=" + each.getValue())
        .collect(Collectors.joining(" "));
  }

  private ObservationRegistry recording() {
    ObservationRegistry made = ObservationRegistry.create();
    made.observationConfig()
        .observationHandler(
            new ObservationHandler<Observation.Context>() {
              @Override
              public boolean supportsContext(Observation.Context context) {
                return context.getName().equals("llm.bulkhead.admission");
              }

              @Override
              public void onStart(Observation.Context context) {
                assertThat(failsOn).isNotEqualTo("start");
                started.add(context);
              }

              @Override
              public void onStop(Observation.Context context) {
                assertThat(failsOn).isNotEqualTo("stop");
                stopped.add(context);
              }
            });
    return made;
  }
}
