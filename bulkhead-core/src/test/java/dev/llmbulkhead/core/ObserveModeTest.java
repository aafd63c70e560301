package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.QUEUE_LIMIT;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.RejectReason.UNSHAREABLE_RESULT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;

/** Observe mode runs what would have been refused. */
class ObserveModeTest {
  private static final CallOptions OBSERVE = DEFAULTS.withMode(Mode.OBSERVE);

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(1).queueTimeout(SECOND).tokenBudget(400).build();
  private final List<BulkheadEvent> events = record(bulkhead, BulkheadEvent.class);

  @Test
  void aCallThatFitsIsAdmittedAsUsual() {
    Call call = bulkhead.run(REQUEST, OBSERVE, admitted -> admitted);

    assertThat(call.bypassed()).isEmpty();
    assertThat(call.id()).doesNotStartWith("shadow-");
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(1);
    assertThat(bulkhead.stats().bypasses().total()).isZero();
  }

  @Test
  void aBypassedCallKnowsWhyHoldsNothingAndCountsOnce() {
    bulkhead.run(
        REQUEST,
        OBSERVE.withReservation(Reservation.of(900, 100)),
        call -> {
          Rejection overridden = call.bypassed().orElseThrow();
          assertThat(overridden.reason()).isEqualTo(BUDGET_LIMIT);
          assertThat(overridden.capacity().tokens())
              .hasValue(new Snapshots.Tokens(400, 0, 400, 1_000));
          assertThat(call.id()).startsWith("shadow-");
          assertThat(call.reservation()).isEqualTo(Reservation.of(900, 100));
          assertThat(call.reportUsage(TokenUsage.of(800, 30)).held()).isZero();
          assertThat(call.reportProgress(TokenUsage.of(800, 40), 60, 5).held()).isZero();
          assertThat(call.abandonBorrowedConcurrency()).isFalse();
          BulkheadStats during = bulkhead.stats();
          assertThat(during.bypasses().running()).isEqualTo(1);
          assertThat(during.slotsInUse() + during.inFlight() + during.inFlightTokens()).isZero();
          return null;
        });

    BulkheadStats stats = bulkhead.stats();
    assertThat(stats.counters()).isEqualTo(Fixtures.builder(1, time).build().stats().counters());
    assertThat(stats.bypasses().byReason()).containsEntry(BUDGET_LIMIT, 1L);
    assertThat(stats.bypasses().afterWait()).isZero();
    assertThat(stats.bypasses().inputTokens()).isEqualTo(800);
    assertThat(stats.bypasses().outputTokens()).isEqualTo(40);
    assertThat(events)
        .hasExactlyElementsOfTypes(
            EventRecords.Bypassed.class,
            EventRecords.BypassUsageReported.class,
            EventRecords.BypassUsageReported.class,
            EventRecords.BypassReleased.class);
    assertIdle(bulkhead);
  }

  @Test
  void itQueuesAsAnEnforcedCallWouldAndABypassAfterTheWaitIsFlagged() {
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var bypasses = record(bulkhead, BulkheadEvent.Bypassed.class);
    var waiter = blocked(() -> bulkhead.run(REQUEST, OBSERVE, _ -> "ran"));

    bulkhead.run(REQUEST, OBSERVE, _ -> "the queue was full");
    time.advance(SECOND);

    assertThat(waiter.result()).isEqualTo("ran");
    assertThat(bypasses)
        .extracting(event -> event.rejection().reason(), BulkheadEvent.Bypassed::afterWait)
        .containsExactly(tuple(QUEUE_LIMIT, false), tuple(TIMEOUT, true));
    assertThat(bulkhead.stats().bypasses().afterWait()).isEqualTo(1);
    assertThat(bulkhead.stats().counters().rejected()).isZero();
  }

  @Test
  void aWaiterThatNoLongerFitsAtTheHeadIsBypassed() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = blocked(() -> bulkhead.run(REQUEST, OBSERVE, Call::bypassed));

    bulkhead.setBudget(10);
    holder.release();

    assertThat(waiter.result()).map(Rejection::reason).hasValue(BUDGET_LIMIT);
    assertThat(bulkhead.stats().bypasses().afterWait()).isEqualTo(1);
    assertIdle(bulkhead);
  }

  @Test
  void inAFairQueueItRunsAtOnceAndCountsAsBypassed() {
    LlmBulkhead fair = Fixtures.builder(1, time).fairQueue(9).mode(Mode.OBSERVE).build();
    try (Permit _ = fair.acquire(REQUEST).orElseThrow()) {
      assertThat(fair.run(REQUEST, Call::bypassed))
          .map(Rejection::reason)
          .hasValue(RejectReason.CONCURRENCY_LIMIT);
      assertThat(fair.wouldAdmit(REQUEST).outcome()).isEqualTo(Preview.Outcome.QUEUED);
    }

    assertThat(fair.stats().bypasses().total()).isOne();
    assertThat(fair.stats().bypasses().afterWait()).isZero();
  }

  @Test
  void onlyTheShadowReasonsAreOverridden() {
    CallOptions budgetOnly = OBSERVE.withShadowReasons(Set.of(BUDGET_LIMIT));
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = blocked(() -> bulkhead.run(REQUEST, budgetOnly, _ -> "ran"));

    time.advance(SECOND);

    assertThat(waiter.rejection().reason()).isEqualTo(TIMEOUT);
    for (RejectReason never : List.of(SHUTDOWN, ABORTED, UNSHAREABLE_RESULT)) {
      assertThatIllegalArgumentException()
          .isThrownBy(() -> OBSERVE.withShadowReasons(Set.of(never)));
    }
  }

  @Test
  void aShutdownIsNeverOverridden() {
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = blocked(() -> bulkhead.run(REQUEST, OBSERVE, _ -> "ran"));

    bulkhead.close();

    assertThat(waiter.rejection().reason()).isEqualTo(SHUTDOWN);
    assertThat(start(() -> bulkhead.run(REQUEST, OBSERVE, _ -> "ran")).rejection().reason())
        .isEqualTo(SHUTDOWN);
  }

  @Test
  void aCallsModeWinsOverTheBulkheads() {
    LlmBulkhead observing = Fixtures.builder(0, time).mode(Mode.OBSERVE).build();

    assertThat(observing.run(REQUEST, Call::reservation)).isEqualTo(Reservation.of(100, 50));
    assertThatThrownBy(() -> observing.run(REQUEST, DEFAULTS.withMode(Mode.ENFORCE), _ -> 1))
        .isInstanceOf(BulkheadRejectedException.class);
  }
}
