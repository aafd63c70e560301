package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import java.io.IOException;
import java.net.ConnectException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Deployments that fail, under a steady load of callers who try another after a failure. */
class DeploymentHealthTest extends AdmissionRig {
  private static final Duration ANSWER = ofSeconds(8);

  private final LlmBulkhead bulkhead =
      builder(10_000)
          .deployment("east", Deployment.of(Quota.settled().requestsPerMinute(60_000)))
          .deployment("west", Deployment.of(Quota.settled().requestsPerMinute(6_000)))
          .fairQueue(10_000)
          .build();
  private final SplittableRandom random = new SplittableRandom(1);

  private Feedback failure = Feedback.down();
  private Duration failsAfter = ofMillis(50);
  private double failingShare;
  private boolean streams;
  private int calls;
  private int failures;
  private int servedByEast;

  /** Makes 20 calls a second. */
  private void load(int seconds) {
    calls = failures = servedByEast = 0;
    for (int i = 0; i < 20 * seconds; i++) {
      calls++;
      send(DEFAULTS);
      time.advance(ofMillis(50));
    }
  }

  private void send(CallOptions options) {
    var _ =
        Fixtures.keep(bulkhead.acquireAsync(REQUEST, options))
            .thenAccept(admission -> answer(admission.orElseThrow()));
  }

  private void answer(Permit permit) {
    boolean east = permit.deployment().orElseThrow().equals("east");
    if (east && random.nextDouble() < failingShare) {
      failures++;
      time.schedule(
          failsAfter,
          () -> {
            permit.feedback(failure);
            send(DEFAULTS.within(permit).withoutDeployment("east"));
            permit.close();
          });
    } else {
      servedByEast += east ? 1 : 0;
      if (streams) {
        time.schedule(ofMillis(200), () -> permit.feedback(Feedback.served("model")));
      }
      time.schedule(ANSWER, () -> permit.release(TokenUsage.of(100, 10)));
    }
  }

  static Stream<Feedback> failures() {
    return Stream.of(
        Feedback.down(),
        Feedback.overloaded(),
        Feedback.throttled(),
        Feedback.throttled(ofSeconds(10)),
        Feedback.refused(Feedback.Refused.Cause.SPEND_CAP));
  }

  @ParameterizedTest
  @MethodSource("failures")
  void anOutageCostsFewAttemptsAndEndsSoonAfterItDoes(Feedback verdict) {
    failure = verdict;
    load(30);
    assertThat(servedByEast).isGreaterThanOrEqualTo(calls / 2);

    failingShare = 1;
    load(60);
    assertThat(failures).isLessThanOrEqualTo(calls * 3 / 100);

    failingShare = 0;
    load(14);
    load(1);
    assertThat(servedByEast).isGreaterThan(calls / 4);
    time.advance(ofMinutes(1));
    assertIdle(bulkhead);
    assertThat(bulkhead.stats().counters().rejectedByReason().values()).containsOnly(0L);
  }

  @Test
  void probesAreFewWhileAnotherHasRoom() {
    failingShare = 1;
    load(30);

    load(100);

    assertThat(failures).isBetween(9, 11);
  }

  @Test
  void oneThatFallsSilentIsAvoidedBeforeItsFirstTimeout() {
    streams = true;
    load(30);
    failsAfter = ofSeconds(10);
    failingShare = 1;

    load(9);

    assertThat(failures).isLessThan(calls / 10);
  }

  @Test
  void oneThatOnlyTimesOutIsTakenOutToo() {
    failsAfter = ofSeconds(10);
    failingShare = 1;
    load(11);

    load(120);

    assertThat(failures).isLessThanOrEqualTo(30);
    assertThat(bulkhead.stats().deployments().get("east").out()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(doubles = {0.02, 0.1, 0.3})
  void failuresAtRandomDoNotTakeItOutOfUse(double share) {
    load(60);
    int usual = servedByEast;
    failingShare = share;

    load(60);

    assertThat(servedByEast + failures).isGreaterThan(usual * 9 / 10);
  }

  @Test
  void aCallbacksFailureToConnectCountsWithNoFeedbackAndItsOwnMistakeDoesNot() {
    CallOptions east = DEFAULTS.withDeployments(Set.of("east"));
    for (Exception thrown :
        List.of(new IllegalStateException("400"), new IOException(new ConnectException()))) {
      assertThat(bulkhead.stats().deployments().get("east").out()).isFalse();
      for (int i = 0; i < 3; i++) {
        assertThatThrownBy(
                () ->
                    bulkhead.run(
                        REQUEST,
                        east,
                        _ -> {
                          throw thrown;
                        }))
            .isSameAs(thrown);
      }
    }

    assertThat(bulkhead.stats().deployments().get("east").out()).isTrue();
    assertThat(bulkhead.run(REQUEST, Call::deployment)).contains("west");
  }

  @Test
  void whenAllAreOutCallsWaitForAProbeAndOnlyALongOutageRefusesThem() {
    CallOptions east = DEFAULTS.withDeployments(Set.of("east"));
    CallOptions impatient = east.withTimeout(Duration.ZERO);
    int sent = 0;
    while (bulkhead.acquire(REQUEST, impatient) instanceof Permit permit) {
      permit.feedback(Feedback.down());
      permit.close();
      sent++;
      time.advance(ofMillis(100));
    }
    assertThat(sent).isBetween(100, 110);

    var waiting = List.of(ask(bulkhead, east, 1, 0), ask(bulkhead, east, 1, 0));
    assertThat(waiting).noneMatch(CompletableFuture::isDone);
    time.advance(ofSeconds(5));
    permit(waiting.getFirst()).release(TokenUsage.of(1, 1));
    permit(waiting.getLast());
  }
}
