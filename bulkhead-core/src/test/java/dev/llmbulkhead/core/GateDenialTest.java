package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Which denials a call waits out, and what becomes of it at the end of its time. */
class GateDenialTest {
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private final SimulatedTime time = new SimulatedTime();
  private final ManualGate gate = new ManualGate();
  private LlmBulkhead bulkhead;

  private BulkheadBuilder builder() {
    return Fixtures.builder(10, time)
        .name("shared")
        .tokenBudget(1_000)
        .queueTimeout(TIMEOUT)
        .shareLimits(gate);
  }

  private static Gate.Denial noQuota(long seconds, long atLeast) {
    return new Gate.Denial(
        false, false, Duration.ofSeconds(seconds), Duration.ofSeconds(atLeast), false);
  }

  private CompletableFuture<Admission> ask(long tokens) {
    return keep(bulkhead.acquireAsync(REQUEST, reserving(tokens, 0)));
  }

  private CompletableFuture<Admission> denied(long tokens, Gate.Denial denial) {
    CompletableFuture<Admission> call = ask(tokens);
    gate.deny(denial);
    time.runDue();
    return call;
  }

  private Rejection refusalOf(CompletableFuture<Admission> call) {
    time.runDue();
    return rejection(call.resultNow());
  }

  @Test
  void aCallWaitsForSharedQuotaUnlessThatIsSureToOutlastItsTimeout() {
    bulkhead = builder().fairQueue(5).build();

    Rejection tooLong = refusalOf(denied(100, noQuota(60, 6)));
    assertThat(tooLong.reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(tooLong.constraint()).contains(Constraint.SHARED);
    assertThat(denied(100, noQuota(60, 5))).isNotDone();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void oneThatMayBeHeldByAGuessAsksOnceMoreAtItsTimeout(boolean granted) {
    bulkhead = builder().fairQueue(5).build();
    CompletableFuture<Admission> call = denied(100, noQuota(10, 0));
    time.advance(TIMEOUT);

    if (granted) {
      gate.grant();
      time.runDue();
      call.resultNow().orElseThrow().release();
    } else {
      gate.deny(noQuota(10, 0));
      assertThat(refusalOf(call).reason()).isEqualTo(RejectReason.TIMEOUT);
    }
    assertIdle(bulkhead);
  }

  @Test
  void oneThatIsHeldByMoreThanAGuessJustTimesOut() {
    bulkhead = builder().fairQueue(5).build();
    for (Gate.Denial denial :
        List.of(ManualGate.NO_SLOT, ManualGate.NO_TOKENS, noQuota(11, 0), noQuota(1, 1))) {
      CompletableFuture<Admission> call = denied(100, denial);
      time.advance(TIMEOUT);

      assertThat(gate.asking()).isEmpty();
      assertThat(refusalOf(call).reason()).isEqualTo(RejectReason.TIMEOUT);
    }
  }

  @Test
  void aWaiterThatNoLongerFitsWhenItComesBackIsRefused() {
    bulkhead = builder().fairQueue(5).build();
    CompletableFuture<Admission> call = denied(500, ManualGate.NO_SLOT);
    gate.listener.mayRetry();
    bulkhead.setBudget(400);
    gate.deny(ManualGate.NO_SLOT);

    assertThat(refusalOf(call).neverFits()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaiterWaitsForSharedTokensOnlyInAFairQueue(boolean fair) {
    bulkhead = (fair ? builder().fairQueue(5) : builder().maxQueue(5)).build();
    CompletableFuture<Admission> call = denied(100, ManualGate.NO_SLOT);
    gate.listener.mayRetry();
    gate.deny(ManualGate.NO_TOKENS);
    time.runDue();

    assertThat(call.isDone()).isEqualTo(!fair);
  }

  @Test
  void aWaiterThatIsDeniedAgainKeepsItsTurn() {
    bulkhead = builder().maxQueue(5).build();
    var _ = denied(1, ManualGate.NO_SLOT);
    var _ = ask(2);
    gate.listener.mayRetry();
    gate.deny(ManualGate.NO_SLOT);
    gate.listener.mayRetry();

    assertThat(gate.asking()).containsExactly(1L);
  }

  /** Other replicas' calls may be blocked in the same way. */
  @ParameterizedTest
  @CsvSource({"0, true, true", "1, true, false", "0, false, false"})
  void aNestedCallWaitsForASharedSlotOnlyIfACallOfThisReplicaCanEnd(
      int others, boolean lacksSlot, boolean refused) {
    bulkhead = builder().fairQueue(5).build();
    for (int i = 0; i < others; i++) {
      var _ = ask(1);
      gate.grant();
    }
    Fixtures.Caller<Admission> outer =
        blocked(() -> bulkhead.run(REQUEST, _ -> bulkhead.acquire(REQUEST)));
    gate.grant();
    await(() -> !gate.asking().isEmpty());

    gate.deny(lacksSlot ? ManualGate.NO_SLOT : noQuota(1, 1));

    assertThat(bulkhead.stats().pending()).isEqualTo(refused ? 0 : 1);
    bulkhead.close();
    assertThat(outer.rejection().reason())
        .isEqualTo(refused ? RejectReason.CONCURRENCY_LIMIT : RejectReason.SHUTDOWN);
  }
}
