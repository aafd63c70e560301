package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Each upstream keeps its own state, and holds up only its own calls. */
class UpstreamsTest {
  private static CallOptions to(String upstream) {
    return sized(100, 0).withUpstream(upstream);
  }

  private static void pause(Rig rig, String upstream) {
    try (Permit permit = rig.ask(to(upstream)).orElseThrow()) {
      permit.feedback(throttled(Duration.ofSeconds(60)));
    }
  }

  @Test
  void callsToOthersNeitherSufferNorEndAPause() {
    Rig rig = Rig.of(Quota.settled().tokensPerMinute(6_000));
    pause(rig, "a");

    rig.ask(to("b")).orElseThrow().release();
    rig.admit(100, 0).release();

    assertThat(((Rejection) rig.ask(to("a"))).retryAfter()).contains(Duration.ofSeconds(60));
    assertThat(rig.available(TOKENS)).as("the configured quota is one").isEqualTo(5_800);
    assertThat(rig.stats().mixedUpstreams()).isTrue();
  }

  @Test
  void aFloodOfNewKeysTakesBoundedMemoryAndDoesNotPushOutAPause() {
    Rig rig = Rig.with(builder -> builder);
    pause(rig, "paused");
    try (Permit permit = rig.ask(to("calm")).orElseThrow()) {
      permit.feedback(limit(TOKENS, 6_000, 5_000));
    }

    for (int key = 0; key < 3_000; key++) {
      rig.ask(to("key " + key)).orElseThrow().release();
    }

    assertThat(rig.ask(to("paused"))).isInstanceOf(Rejection.class);
    assertThat(rig.stats().levels()).as("what the calm one taught").isEmpty();
  }

  @Test
  void aPausedUpstreamsWaitersHoldUpNobodyAndKeepTheirOrder() {
    Rig rig = new Rig("test-model", 1, builder -> builder.fairQueue(10));
    pause(rig, "a");
    List<String> started = new ArrayList<>();
    for (String call : List.of("a1", "a2", "b1", "a3", "b2")) {
      var _ =
          rig.enqueue(to(call.substring(0, 1)))
              .thenAccept(
                  admission -> {
                    started.add(call);
                    admission.orElseThrow().release();
                  });
    }
    rig.time.runDue();
    assertThat(started).containsExactly("b1", "b2");

    rig.pass(1);
    assertThat(started).containsExactly("b1", "b2", "a1", "a2", "a3");
    assertThat(rig.time.scheduled()).isZero();
  }

  @Test
  void theyGiveUpTheirPlacesInAFullQueue() {
    Rig rig = new Rig("test-model", 1, builder -> builder.fairQueue(3));
    pause(rig, "a");
    var paused = Stream.generate(() -> rig.enqueue(to("a"))).limit(3).toList();
    Permit running = rig.ask(to("b")).orElseThrow();

    var waiter = rig.enqueue(to("b"));
    running.release();
    rig.time.runDue();

    assertThat(waiter.resultNow()).isInstanceOf(Permit.class);
    assertThat(((Rejection) paused.getLast().resultNow()).reason())
        .isEqualTo(RejectReason.QUEUE_LIMIT);
  }

  @Test
  void inTheDefaultQueueTheyAreRefusedWhenTheirTurnComes() {
    Rig rig = new Rig("test-model", 1, builder -> builder.maxQueue(3));
    Permit running = rig.ask(to("a")).orElseThrow();
    var same = rig.enqueue(to("a"));
    var other = rig.enqueue(to("b"));

    running.feedback(throttled(Duration.ofSeconds(60)));
    running.release();
    rig.time.runDue();

    assertThat(((Rejection) same.resultNow()).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(other.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void anAttemptIsHeldByItsOwnUpstreamAndHoldsUpOnlyThat() {
    Rig rig =
        Rig.with(builder -> builder.fairQueue(10).quota(Quota.settled().tokensPerMinute(6_000)));
    pause(rig, "a");
    Permit call = rig.admit(100, 0);

    var attempt = rig.enqueue(to("a").within(call));

    assertThat(attempt).isNotDone();
    assertThat(rig.enqueue(to("b"))).isCompleted();
    rig.pass(60);
    assertThat(attempt.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void aFirstAttemptUsesItsCallsChargeButTeachesItsOwnUpstream() {
    Rig rig = Rig.of(Quota.settled().tokensPerMinute(6_000));
    Permit call = rig.admit(100, 0);
    Permit attempt = rig.ask(to("a").within(call)).orElseThrow();
    assertThat(rig.available(TOKENS)).isEqualTo(5_900);

    attempt.feedback(throttled(Duration.ofSeconds(60)));

    assertThat(rig.ask(to("a"))).isInstanceOf(Rejection.class);
    rig.admit(100, 0);
  }

  @Test
  void tenantsOfAnUpstreamThatHoldsCallsBackStillShareItFairly() {
    Rig rig = Rig.with(builder -> builder.fairQueue(1_000));
    try (Permit permit = rig.ask(to("slow")).orElseThrow()) {
      permit.feedback(limit(TOKENS, 6_000, 0));
    }
    var served = new HashMap<String, Integer>();
    for (int i = 0; i < 500; i++) {
      String tenant = i < 400 ? "flood" : "quiet";
      var _ =
          rig.enqueue(to("slow").withTenant(tenant))
              .thenAccept(_ -> served.merge(tenant, 1, Integer::sum));
      rig.ask(to("fast")).orElseThrow().release();
    }

    rig.pass(60);

    assertThat(served.get("quiet")).isGreaterThan(20).isCloseTo(served.get("flood"), within(2));
  }

  @Test
  void aReplyDoesNotGoThroughTheWaiters() {
    var reads = new AtomicInteger();
    var time = new SimulatedTime();
    var counting =
        new TimeSource() {
          @Override
          public long nanoTime() {
            reads.incrementAndGet();
            return time.nanoTime();
          }

          @Override
          public Registration schedule(long delayNanos, Runnable task) {
            return time.schedule(delayNanos, task);
          }
        };
    Rig rig = new Rig("test-model", 1, builder -> builder.fairQueue(5_000).timeSource(counting));
    Permit running = rig.ask(to("a")).orElseThrow();
    IntStream.range(0, 5_000)
        .forEach(
            _ -> {
              var _ = rig.enqueue(to("a"));
            });
    reads.set(0);

    for (int reply = 0; reply < 10; reply++) {
      running.feedback(limit(TOKENS, reply % 2 == 0 ? 50 : 90_000, 40));
    }

    assertThat(reads).hasValueLessThan(200);
    assertThat(rig.bulkhead.stats().pending()).isEqualTo(5_000);
  }
}
