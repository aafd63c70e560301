package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Where nesting, attempts and upstreams meet, a call waits only for what it really lacks. */
class HeldUpTest {
  private final SimulatedTime time = new SimulatedTime();

  private BulkheadBuilder fair(int slots) {
    return Fixtures.builder(slots, time).fairQueue(10).queueTimeout(Duration.ofHours(1));
  }

  private static Quota requests(long burst) {
    return Quota.settled().limit(Meter.REQUESTS, 1, SECOND, burst);
  }

  private static Permit admit(LlmBulkhead bulkhead, CallOptions options) {
    return keep(bulkhead.acquire(REQUEST, options).orElseThrow());
  }

  /** Starts a call that is admitted, and whose callback goes on once {@code go} completes. */
  private static Caller<String> outer(
      LlmBulkhead bulkhead, CallOptions options, CompletableFuture<?> go, Callable<String> inner) {
    return blocked(
        () ->
            bulkhead.run(
                REQUEST,
                options,
                _ -> {
                  go.join();
                  return inner.call();
                }));
  }

  /** Starts a call whose second attempt blocks. */
  private static Caller<String> retrying(LlmBulkhead bulkhead) {
    return blocked(
        () ->
            bulkhead.run(
                REQUEST,
                call -> {
                  bulkhead.run(REQUEST, DEFAULTS.within(call), _ -> "failed");
                  return bulkhead.run(REQUEST, DEFAULTS.within(call), _ -> "retried");
                }));
  }

  @Test
  void aNestedCallBehindOneThatNeedsItsCallersTokensStartsWhenItsQuotaIsBack() {
    LlmBulkhead bulkhead = fair(5).tokenBudget(1_000).quota(requests(1)).build();
    var go = new CompletableFuture<Void>();
    Caller<String> outer =
        outer(
            bulkhead,
            reserving(600, 0),
            go,
            () -> bulkhead.run(REQUEST, reserving(100, 0), _ -> "ran"));
    var _ = keep(bulkhead.acquireAsync(REQUEST, reserving(600, 0)));
    go.complete(null);
    await(() -> bulkhead.stats().pending() == 2 && time.scheduled() >= 2);
    outer.awaitBlocked();

    time.advance(SECOND);

    assertThat(bulkhead.stats().counters().admitted()).isGreaterThanOrEqualTo(2);
    assertThat(outer.result()).isEqualTo("ran");
  }

  @Test
  void aNestedCallThatWasSetAsideIsNotHeldUpByOneThatNeedsItsCallersTokens() {
    LlmBulkhead bulkhead = fair(5).tokenBudget(1_000).build();
    CallOptions paused = reserving(100, 0).withUpstream("paused");
    try (Permit throttled = admit(bulkhead, paused)) {
      throttled.feedback(Feedback.throttled(SECOND));
    }
    Caller<String> outer =
        blocked(
            () ->
                bulkhead.run(
                    REQUEST, reserving(600, 0), _ -> bulkhead.run(REQUEST, paused, _ -> "ran")));
    var _ = keep(bulkhead.acquireAsync(REQUEST, reserving(600, 0)));

    time.advance(SECOND);

    assertThat(bulkhead.stats().counters().admitted()).isGreaterThanOrEqualTo(3);
    assertThat(outer.result()).isEqualTo("ran");
  }

  @Test
  void aLargeCallThatWasSetAsideIsNotPassedForEverByNewcomers() {
    LlmBulkhead bulkhead = fair(50).tokenBudget(1_000).build();
    CallOptions large = reserving(1_000, 0).withUpstream("paused");
    try (Permit throttled = admit(bulkhead, large)) {
      throttled.feedback(Feedback.throttled(SECOND));
    }
    var _ = keep(bulkhead.acquireAsync(REQUEST, large));
    admit(bulkhead, reserving(100, 0));
    time.advance(SECOND);

    for (int i = 0; i < 5; i++) {
      var _ = keep(bulkhead.acquireAsync(REQUEST, reserving(100, 0)));
    }

    assertThat(bulkhead.stats().inFlight()).isLessThanOrEqualTo(2);
  }

  @Test
  void newLimitsDoNotTakeARetryThatWaitsForQuotaForADeadlock() {
    LlmBulkhead bulkhead = fair(1).quota(requests(1)).build();
    Caller<String> caller = retrying(bulkhead);

    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxQueue(20));
    time.advance(SECOND);

    assertThat(caller.result()).isEqualTo("retried");
  }

  @Test
  void aNestedCallWaitsForTheSlotOfACallWhoseRetryOnlyWaitsForQuota() {
    LlmBulkhead bulkhead = fair(2).quota(requests(2)).build();
    var go = new CompletableFuture<Void>();
    Caller<String> outer = outer(bulkhead, DEFAULTS, go, () -> bulkhead.run(REQUEST, _ -> "ran"));
    Caller<String> other = retrying(bulkhead);
    go.complete(null);
    await(() -> outer.isDone() || bulkhead.stats().pending() == 2);

    time.advance(SECOND);
    assertThat(other.result()).isEqualTo("retried");
    await(
        () -> {
          time.advance(Duration.ofMillis(100));
          return outer.isDone();
        });

    assertThat(outer.result()).isEqualTo("ran");
  }

  @Test
  void aFirstAttemptWhichIsPaidForDoesNotWaitBehindARetryThatLacksQuota() {
    LlmBulkhead bulkhead = fair(5).quota(requests(2)).build();
    Permit failing = admit(bulkhead, DEFAULTS);
    Permit paid = admit(bulkhead, DEFAULTS);
    admit(bulkhead, DEFAULTS.within(failing)).release();
    CompletableFuture<Admission> retry = bulkhead.acquireAsync(REQUEST, DEFAULTS.within(failing));

    Admission first = bulkhead.acquire(REQUEST, DEFAULTS.within(paid).withTimeout(Duration.ZERO));

    assertThat(first).isInstanceOf(Permit.class);
    assertThat(retry).isNotDone();
  }

  @Test
  void aCallThatOutlivesAResetDoesNotHideTheReportsOfLaterCalls() {
    LlmBulkhead bulkhead = Fixtures.builder(5, time).build();
    CallOptions options = DEFAULTS.withUpstream("key");
    for (int i = 0; i < 50; i++) {
      admit(bulkhead, options).release();
    }
    try (Permit old = admit(bulkhead, options)) {
      bulkhead.resetQuota();
      old.feedback(Feedback.limit(Meter.TOKENS, 10_000, 9_000));
    }
    time.advance(SECOND);

    try (Permit later = admit(bulkhead, options)) {
      later.feedback(Feedback.limit(Meter.TOKENS, 500_000, 499_000));
    }

    assertThat(bulkhead.stats().quota().orElseThrow().levels())
        .extracting(level -> level.rate().amount())
        .containsExactly(500_000L);
  }
}
