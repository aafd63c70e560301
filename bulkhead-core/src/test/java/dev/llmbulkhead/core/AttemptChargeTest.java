package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.record;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a call's attempts take over from it, and what they give back. */
class AttemptChargeTest extends AdmissionRig {
  private static final Deployment ONE_SLOT = Deployment.of().withMaxConcurrent(1);

  private LlmBulkhead eastAndWest() {
    return builder(10)
        .deployment("east", ONE_SLOT)
        .deployment("west", ONE_SLOT)
        .fairQueue(5)
        .build();
  }

  private static long tokensLeft(LlmBulkhead bulkhead) {
    return bulkhead.stats().quota().orElseThrow().levels().getFirst().available();
  }

  @Test
  void theFirstAttemptTakesItsCallsPlaceOnADeploymentAndLeavesIt() {
    LlmBulkhead bulkhead = eastAndWest();
    Permit call = permit(ask(bulkhead, DEFAULTS, 1, 0));

    Permit attempt = permit(ask(bulkhead, DEFAULTS.within(call), 1, 0));

    assertThat(attempt.deployment()).isEqualTo(call.deployment()).contains("east");
    assertThat(bulkhead.stats().deployments().get("east").started()).isOne();
    attempt.release(TokenUsage.of(1, 1));
    assertThat(bulkhead.stats().deployments().get("east").inFlight()).isZero();
  }

  @Test
  void anAttemptThatWaitsToGoElsewhereFreesItsCallsPlaceForAWaiter() {
    LlmBulkhead bulkhead = eastAndWest();
    Permit call = permit(ask(bulkhead, DEFAULTS, 1, 0));
    permit(ask(bulkhead, DEFAULTS, 1, 0));
    var waiter = ask(bulkhead, DEFAULTS, 1, 0);

    var attempt =
        ask(
            bulkhead,
            DEFAULTS.within(call).withoutDeployment("east").withTimeout(Duration.ZERO),
            1,
            0);

    refusal(attempt);
    assertThat(permit(waiter).deployment()).contains("east");
  }

  @Test
  void aRefusedFirstAttemptLeavesItsCallsChargeToTheNext() {
    LlmBulkhead bulkhead =
        builder(10)
            .quota(Quota.settled().tokensPerMinute(1_000))
            .tenantQuota(tokensPerDay(500))
            .build();
    Permit call = permit(ask(bulkhead, ACME, 100, 0));

    refusal(ask(bulkhead, ACME.within(call), 600, 0));
    permit(ask(bulkhead, ACME.within(call), 100, 0));

    assertThat(tokensLeft(bulkhead)).isEqualTo(900);
  }

  @Test
  void aRefusedRetryDoesNotLetTheNextRideOnTheFirstAttemptsCharge() {
    LlmBulkhead bulkhead = builder(10).quota(Quota.settled().tokensPerMinute(1_000)).build();
    Permit call = permit(ask(bulkhead, DEFAULTS, 400, 0));
    permit(ask(bulkhead, DEFAULTS.within(call), 400, 0)).release(TokenUsage.of(400, 0));

    refusal(ask(bulkhead, DEFAULTS.within(call), 601, 0));
    refusal(ask(bulkhead, DEFAULTS.within(call), 601, 0));
    permit(ask(bulkhead, DEFAULTS.within(call), 100, 0));

    assertThat(tokensLeft(bulkhead)).isEqualTo(500);
  }

  @Test
  void releasingACallRefundsWhatItsAttemptsDidNotUse() {
    LlmBulkhead bulkhead = builder(1).tokenBudget(1_000).build();
    Permit call = permit(ask(bulkhead, DEFAULTS, 100, 50));
    permit(ask(bulkhead, DEFAULTS.within(call), 100, 50)).release(TokenUsage.of(30, 5));
    permit(ask(bulkhead, DEFAULTS.within(call), 100, 50)).release(TokenUsage.of(30, 10));

    assertThat(call.release(null)).isEqualTo(150 - 35 - 40);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallsUsageIsCompleteOnlyIfThatOfEachAttemptIs(boolean firstIsComplete) {
    LlmBulkhead bulkhead = builder(1).build();
    var released = record(bulkhead, BulkheadEvent.Released.class);
    Permit call = permit(ask(bulkhead, DEFAULTS, 1, 0));
    Permit first = permit(ask(bulkhead, DEFAULTS.within(call), 1, 0));
    first.reportUsage(TokenUsage.of(30, 5));

    first.release(firstIsComplete ? TokenUsage.of(30, 5) : null);
    permit(ask(bulkhead, DEFAULTS.within(call), 1, 0)).release(TokenUsage.of(10, 1));
    call.close();

    assertThat(released.getFirst().complete()).isEqualTo(firstIsComplete);
    assertThat(released.getFirst().attempts()).isEqualTo(2);
  }

  @Test
  void theAttemptsOfABypassedCallAddUpToItsUsage() {
    LlmBulkhead bulkhead = builder(0).mode(Mode.OBSERVE).build();
    var released = record(bulkhead, BulkheadEvent.BypassReleased.class);
    Permit call = permit(ask(bulkhead, DEFAULTS, 1, 0));

    permit(ask(bulkhead, DEFAULTS.within(call), 1, 0)).release(TokenUsage.of(30, 5));
    permit(ask(bulkhead, DEFAULTS.within(call), 1, 0)).release(TokenUsage.of(10, 1));
    call.close();

    assertThat(released)
        .singleElement()
        .satisfies(e -> assertThat(e.usage()).contains(TokenUsage.of(40, 6)));
    assertIdle(bulkhead);
  }
}
