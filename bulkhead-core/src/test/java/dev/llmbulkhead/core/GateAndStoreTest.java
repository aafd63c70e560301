package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.usage.UsageStore;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a gate is asked, and a grant that needs both its word and a usage store's. */
class GateAndStoreTest extends AdmissionRig {
  private final ManualGate gate = new ManualGate();

  @Override
  UsageStore newStore() {
    return new RemoteStore(time::execute);
  }

  private BulkheadBuilder shared() {
    return builder(5).name("chat").shareLimits(gate);
  }

  /** A gate keeps a place for a call that says it will wait, so none may say so in vain. */
  @ParameterizedTest
  @CsvSource({
    "true, 1, 1, ANYTHING",
    "true, 1, 0, NONE",
    "true, 0, 1, NONE",
    "false, 1, 1, SLOT",
    "false, 1, 0, NONE",
    "false, 0, 1, NONE"
  })
  void aCallTellsTheGateWhatItWillWaitFor(
      boolean fair, int places, int timeoutNanos, Gate.Patience patience) {
    LlmBulkhead bulkhead = (fair ? shared().fairQueue(places) : shared().maxQueue(places)).build();

    var _ = ask(bulkhead, DEFAULTS.withTimeout(Duration.ofNanos(timeoutNanos)), 1, 0);

    assertThat(gate.oldestDemand().patience()).isEqualTo(patience);
  }

  @Test
  void theStoresDenialGivesBackTheGatesGrant() {
    LlmBulkhead bulkhead = shared().tenantQuota(tokensPerDay(1_000)).build();
    var call = ask(bulkhead, ACME, 1_001, 0);

    gate.grant();

    assertThat(refusal(call).neverFits()).isTrue();
    assertThat(gate.slots).isZero();
    assertIdle(bulkhead);
  }

  @Test
  void aCallThatTheGateDeniesHoldsNoAllowanceWhileItWaits() {
    LlmBulkhead bulkhead = shared().tenantQuota(tokensPerDay(1_000)).fairQueue(5).build();
    var call = ask(bulkhead, ACME, 600, 0);
    assertThat(balance(bulkhead, "acme").held()).isEqualTo("600");

    gate.deny(ManualGate.NO_SLOT);
    time.runDue();

    assertThat(call).isNotDone();
    assertThat(balance(bulkhead, "acme").held()).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTimeoutNamesWhatTheGateLastDenied(boolean whileItAsksAgain) {
    LlmBulkhead bulkhead = shared().tokenBudget(100).fairQueue(5).queueTimeout(SECOND).build();
    var denied = ask(bulkhead, DEFAULTS, 1, 0);
    gate.deny(ManualGate.NO_TOKENS);
    if (whileItAsksAgain) {
      gate.listener.mayRetry();
    }

    time.advance(SECOND);

    assertThat(refusal(denied).limit()).contains(Limit.SHARED_BUDGET);
  }

  @Test
  void aWaiterBehindADeniedCallIsHeldByTheSameLimit() {
    LlmBulkhead bulkhead = shared().tokenBudget(100).fairQueue(5).build();
    var _ = ask(bulkhead, DEFAULTS, 1, 0);
    var behind = ask(bulkhead, DEFAULTS.withTimeout(SECOND), 1, 0);
    gate.deny(ManualGate.NO_TOKENS);
    gate.deny(ManualGate.NO_SLOT);

    time.advance(SECOND);

    assertThat(refusal(behind).limit()).contains(Limit.SHARED_SLOTS);
  }

  @Test
  void theQueuesTimeoutBoundsTheFollowersOfALeaderThatTheGateHasDenied() {
    LlmBulkhead bulkhead = shared().maxQueue(5).queueTimeout(SECOND).deduplicate().build();
    var leader =
        blocked(
            () -> bulkhead.run(REQUEST, DEFAULTS.withTimeout(Duration.ofDays(999)), _ -> "led"));
    gate.deny(ManualGate.NO_SLOT);
    var impatient = blocked(() -> bulkhead.run(REQUEST, _ -> "own"));

    await(
        () -> {
          time.advance(SECOND);
          return impatient.isDone();
        });

    assertThat(impatient.rejection().reason()).isEqualTo(RejectReason.TIMEOUT);
    gate.listener.mayRetry();
    gate.grant();
    time.runDue();
    assertThat(leader.result()).isEqualTo("led");
  }
}
