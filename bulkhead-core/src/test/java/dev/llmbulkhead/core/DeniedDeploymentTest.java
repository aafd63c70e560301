package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Where a call goes when other replicas have filled its deployment. */
class DeniedDeploymentTest extends AdmissionRig {
  private static final Gate.Denial NO_QUOTA =
      new Gate.Denial(false, false, Duration.ofSeconds(7), Duration.ZERO, false);

  private final ManualGate whole = new ManualGate();
  private final ManualGate east = new ManualGate();
  private final ManualGate west = new ManualGate();
  private final Map<String, ManualGate> gates =
      Map.of("chat", whole, "chat/east", east, "chat/west", west);

  /** With equal loads, a call is put to the east first. */
  private BulkheadBuilder shared(int slots) {
    Deployment deployment = Deployment.of(Quota.settled().tokensPerMinute(60_000));
    return builder(slots)
        .name("chat")
        .deployment("east", deployment)
        .deployment("west", deployment)
        .shareLimits((name, terms, listener) -> gates.get(name).open(name, terms, listener));
  }

  private void grantAt(ManualGate deployment) {
    whole.grant();
    deployment.grant();
  }

  private void denyAt(ManualGate deployment, Gate.Denial denial) {
    deployment.deny(denial);
    whole.grant();
  }

  private void assertNothingIsHeld(LlmBulkhead bulkhead) {
    assertIdle(bulkhead);
    assertThat(gates.values()).allMatch(gate -> gate.slots == 0 && gate.asking().isEmpty());
    assertThat(bulkhead.stats().deployments().values()).allMatch(each -> each.inFlight() == 0);
  }

  @Test
  void itGoesToTheOtherAndPaysOnlyThere() {
    LlmBulkhead bulkhead = shared(5).build();
    var call = ask(bulkhead, DEFAULTS, 100, 0);

    denyAt(east, ManualGate.NO_SLOT);
    assertThat(whole.slots).isZero();
    grantAt(west);

    assertThat(permit(call).deployment()).contains("west");
    assertThat(List.of(whole.slots, east.slots, west.slots)).containsExactly(1L, 0L, 1L);
    permit(call).release(TokenUsage.of(70, 0));
    assertThat(List.of(whole.spent.tokens(), east.spent.tokens(), west.spent.tokens()))
        .containsExactly(0L, 0L, 70L);
    assertNothingIsHeld(bulkhead);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void withNoQueueItIsRefusedOnceEachHasDeniedIt(boolean byQuota) {
    LlmBulkhead bulkhead = shared(5).build();
    var call = ask(bulkhead, DEFAULTS, 100, 0);

    denyAt(east, ManualGate.NO_SLOT);
    denyAt(west, byQuota ? NO_QUOTA : ManualGate.NO_SLOT);

    Rejection refusal = refusal(call);
    assertThat(refusal.reason())
        .isEqualTo(byQuota ? RejectReason.RATE_LIMIT : RejectReason.CONCURRENCY_LIMIT);
    assertThat(refusal.limit()).contains(byQuota ? Limit.SHARED_QUOTA : Limit.SHARED_SLOTS);
    assertThat(refusal.retryAfter().orElse(Duration.ZERO)).hasSeconds(byQuota ? 7 : 0);
    assertNothingIsHeld(bulkhead);
  }

  @Test
  void inAFairQueueItAsksAgainSoonerForASlotThanForQuota() {
    LlmBulkhead bulkhead = shared(5).fairQueue(5).build();
    var call = ask(bulkhead, DEFAULTS, 100, 0);
    denyAt(east, NO_QUOTA);
    denyAt(west, ManualGate.NO_SLOT);
    assertThat(bulkhead.stats().pending()).isOne();

    time.advance(Duration.ofMillis(49));
    assertThat(whole.asking()).isEmpty();
    time.advance(Duration.ofMillis(1));
    denyAt(west, NO_QUOTA);
    time.advance(Duration.ofMillis(949));
    assertThat(whole.asking()).isEmpty();
    time.advance(Duration.ofMillis(1));
    grantAt(east);

    permit(call).close();
    assertNothingIsHeld(bulkhead);
  }

  @Test
  void aBacklogAsksADeploymentThatHasDeniedForOneCallAndTwoMoreWithEachGrant() {
    LlmBulkhead bulkhead = shared(10).fairQueue(10).build();
    CallOptions eastOnly = DEFAULTS.withDeployments(Set.of("east"));
    var _ = ask(bulkhead, eastOnly, 1, 0);
    denyAt(east, ManualGate.NO_SLOT);
    for (int i = 0; i < 5; i++) {
      var _ = ask(bulkhead, eastOnly, 1, 0);
    }

    time.advance(SECOND);
    assertThat(east.asking()).hasSize(1);
    grantAt(east);
    assertThat(east.asking()).hasSize(2);
  }

  @Test
  void aLastTryAtTheTimeoutEndsWithTheDeploymentsDenial() {
    LlmBulkhead bulkhead = shared(5).fairQueue(5).queueTimeout(SECOND).build();
    var call = ask(bulkhead, DEFAULTS, 100, 0);
    east.grant();
    whole.deny(NO_QUOTA);
    time.advance(SECOND);

    denyAt(west, ManualGate.NO_SLOT);

    assertThat(refusal(call).reason()).isEqualTo(RejectReason.TIMEOUT);
    assertThat(refusal(call).limit()).contains(Limit.SHARED_SLOTS);
    assertNothingIsHeld(bulkhead);
  }

  @Test
  void aCallerWhoLeavesBetweenTheTwoAnswersGivesBothBack() {
    LlmBulkhead bulkhead = shared(5).build();
    var call = ask(bulkhead, DEFAULTS, 100, 0);

    east.grant();
    call.cancel(false);
    time.runDue();
    assertThat(east.slots).isZero();
    whole.grant();

    assertThat(east.spent).isEqualTo(QuotaCost.NONE);
    assertNothingIsHeld(bulkhead);
  }
}
