package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Besides a release, each of these changes must start or refuse a waiter at once. */
class HandOffTest extends AdmissionRig {
  @Test
  void anAbandonedSlotGoesToAWaiter() {
    LlmBulkhead bulkhead =
        builder(1).admissionClass("bulk", ClassLimits.none()).maxQueue(1).build();
    Permit borrower = permit(ask(bulkhead, DEFAULTS, 1, 0));
    var waiter = ask(bulkhead, DEFAULTS, 1, 0);

    assertThat(borrower.abandonBorrowedConcurrency()).isTrue();

    permit(waiter);
  }

  @Test
  void aWaiterThatObserveModeLetsGoNoLongerHoldsUpAnEnforcedOne() {
    LlmBulkhead bulkhead = builder(5).tokenBudget(100).fairQueue(5).build();
    permit(ask(bulkhead, DEFAULTS, 50, 0));
    var large = ask(bulkhead, DEFAULTS, 60, 0);
    var small = ask(bulkhead, DEFAULTS.withMode(Mode.ENFORCE), 10, 0);
    assertThat(small).isNotDone();

    bulkhead.setMode(Mode.OBSERVE);

    assertThat(permit(large).bypassed()).isPresent();
    assertThat(permit(small).bypassed()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaiterStartsWhenARefusedOrPreviewedCallHasItsUpstreamSetAside(boolean previewed) {
    LlmBulkhead bulkhead = builder(2).tokenBudget(5_000).fairQueue(5).build();
    CallOptions served = DEFAULTS.withUpstream("a").withTenant("served");
    permit(ask(bulkhead, served, 1_000, 0));
    Permit ending = permit(ask(bulkhead, served, 10, 0));
    ending.feedback(Feedback.limit(Meter.INPUT_TOKENS, 6_000, 2_000));
    var small = ask(bulkhead, served, 50, 0);
    var large = ask(bulkhead, served.withTenant("new"), 3_000, 0);
    ending.release();
    assertThat(small).isNotDone();

    CallOptions elsewhere = reserving(4_500, 0).withUpstream("b").withTimeout(Duration.ZERO);
    if (previewed) {
      assertThat(bulkhead.wouldAdmit(REQUEST, elsewhere).rejection()).isPresent();
    } else {
      assertThat(bulkhead.acquire(REQUEST, elsewhere)).isNotInstanceOf(Permit.class);
    }

    permit(small);
    assertThat(large).isNotDone();
  }

  @Test
  void roomThatAWaiterHasWaitedForIsNotKeptForALaterOne() {
    LlmBulkhead bulkhead =
        builder(9)
            .deployment("east", Deployment.of(Quota.settled().tokensPerMinute(600)))
            .deployment("west", Deployment.of().withMaxConcurrent(0))
            .fairQueue(5)
            .build();
    use(bulkhead, DEFAULTS, 600);
    CallOptions eastOnly = DEFAULTS.withDeployments(Set.of("east"));
    var first = ask(bulkhead, eastOnly, 100, 0);
    var second = ask(bulkhead, eastOnly, 100, 0);
    var large = ask(bulkhead, DEFAULTS, 500, 0);

    time.advance(Duration.ofSeconds(10));
    permit(first);
    time.advance(Duration.ofSeconds(50));
    permit(large);
    assertThat(second).isNotDone();
    time.advance(Duration.ofSeconds(10));
    permit(second);
  }

  @Test
  void closingLeavesNoTimerForTheQuota() {
    LlmBulkhead bulkhead =
        builder(5).quota(Quota.settled().tokensPerMinute(100)).fairQueue(5).build();
    use(bulkhead, DEFAULTS, 100);
    var waiter = ask(bulkhead, DEFAULTS, 100, 0);

    bulkhead.close();

    assertThat(refusal(waiter).reason()).isEqualTo(RejectReason.SHUTDOWN);
    assertThat(time.scheduled()).isZero();
  }

  @Test
  void aQuotaOfZeroIsAPauseThatACallWithATimeoutWaitsOut() {
    LlmBulkhead bulkhead =
        builder(5).quota(Quota.settled().tokensPerMinute(0)).fairQueue(5).build();
    var waiter = ask(bulkhead, DEFAULTS.withTimeout(SECOND), 10, 0);

    bulkhead.applyLimits(
        bulkhead.limits().nextRevision().withQuota(Quota.settled().tokensPerMinute(100)));

    permit(waiter);
  }

  @Test
  void aWaitForAnAllowanceIsNotBegunByACallThatTheBudgetCouldNeverHold() {
    LlmBulkhead bulkhead =
        builder(5).tokenBudget(500).tenantQuota(tokensPerDay(1_000)).fairQueue(5).build();
    permit(ask(bulkhead, ACME, 500, 0));

    Rejection refusal = refusal(ask(bulkhead, ACME, 501, 0));

    assertThat(refusal.neverFits()).isTrue();
    assertThat(refusal.reason()).isEqualTo(RejectReason.BUDGET_LIMIT);
  }

  @Test
  void aWaiterThatTheBudgetCanNoLongerHoldIsRefusedWhenItsAllowanceIsFree() {
    LlmBulkhead bulkhead =
        builder(5).tokenBudget(2_000).tenantQuota(tokensPerDay(1_000)).fairQueue(5).build();
    Permit first = permit(ask(bulkhead, ACME, 600, 0));
    var parked = ask(bulkhead, ACME, 600, 0);

    bulkhead.setBudget(599);
    first.release(TokenUsage.of(1, 0));

    assertThat(refusal(parked).neverFits()).isTrue();
    assertIdle(bulkhead);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void holdsOnAnAllowanceMayEndWhileACallWaitsForASlot(boolean slotIsFree) {
    LlmBulkhead bulkhead =
        builder(slotIsFree ? 2 : 1).tenantQuota(tokensPerDay(1_000)).maxQueue(5).build();
    Permit first = permit(ask(bulkhead, ACME, 600, 0));

    var second = ask(bulkhead, ACME, 600, 0);
    first.release(TokenUsage.of(1, 0));
    time.runDue();

    assertThat(second.resultNow()).isInstanceOf(slotIsFree ? Rejection.class : Permit.class);
  }

  @Test
  void changedDeploymentsLeaveAWaiterForAnAllowanceWhereItIs() {
    LlmBulkhead bulkhead =
        builder(5)
            .deployment("east", Deployment.of())
            .tenantQuota(tokensPerDay(1_000))
            .fairQueue(5)
            .build();
    Permit first = permit(ask(bulkhead, ACME, 600, 0));
    var parked = ask(bulkhead, ACME, 600, 0);

    bulkhead.applyLimits(
        bulkhead
            .limits()
            .nextRevision()
            .withDeployment("west", Deployment.of())
            .withoutDeployment("east"));
    assertThat(bulkhead.stats().pending()).isOne();
    first.release(TokenUsage.of(1, 0));

    assertThat(permit(parked).deployment()).contains("west");
    permit(parked).close();
    assertIdle(bulkhead);
  }

  /** After a run of grants a line lets all its calls go, and each of these comes straight back. */
  @Test
  @Timeout(value = 30, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void anAllowanceAndADeploymentThatFillTogetherLeaveTheRestWaiting() {
    LlmBulkhead bulkhead =
        builder(20)
            .deployment("east", Deployment.of().withMaxConcurrent(9))
            .tenantQuota(tokensPerDay(901))
            .fairQueue(20)
            .build();
    Permit first = permit(ask(bulkhead, ACME, 901, 0));
    var waiters = Stream.generate(() -> ask(bulkhead, ACME, 100, 0)).limit(12).toList();

    first.release(TokenUsage.of(1, 0));

    waiters.subList(0, 9).forEach(this::permit);
    assertThat(bulkhead.stats().pending()).isEqualTo(3);
    waiters.forEach(waiter -> permit(waiter).release(TokenUsage.of(1, 0)));
    assertIdle(bulkhead);
  }

  @Test
  void aCallThatLeavesItsWaitForAnAllowanceIsToldOfThatOnlyAtATimeout() {
    LlmBulkhead bulkhead = builder(5).tenantQuota(tokensPerDay(1_000)).fairQueue(5).build();
    permit(ask(bulkhead, ACME, 600, 0));
    var timedOut = ask(bulkhead, ACME.withTimeout(SECOND), 600, 0);
    var cutOff = ask(bulkhead, ACME, 600, 0);

    time.advance(SECOND);
    bulkhead.close();

    assertThat(refusal(timedOut).balance()).isPresent();
    assertThat(refusal(timedOut).capacity().pending()).isOne();
    assertThat(refusal(cutOff).balance()).isEmpty();
  }
}
