package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.FairTraffic.in;
import static dev.llmbulkhead.core.FairTraffic.tenant;
import static dev.llmbulkhead.core.Fixtures.keep;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.FairTraffic.Job;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Ceilings, floors, the reserve and tenant caps in a fair queue. */
class FairProtectionTest {
  private static final ClassLimits NONE = ClassLimits.none();

  /** Makes class "a" the more served, so that a large call of class "b" is the one in turn. */
  private static Job blockBehindLargeCall(FairTraffic traffic, long held, long large) {
    traffic.send(in("a"), held);
    Job front = traffic.send(in("b"), large);
    assertThat(front.isWaiting()).isTrue();
    return front;
  }

  @Test
  void aClassAtItsCeilingHoldsUpNoOtherAndEarnsNoCredit() {
    var traffic =
        new FairTraffic(
            2, b -> b.admissionClass("c", NONE.withSlotCeiling(1)).admissionClass("o", NONE));
    Job capped = traffic.send(in("c"), 1);
    traffic.send(20, in("c"), 100);
    traffic.send(100, in("o"), 100);
    IntStream.range(0, 50).forEach(_ -> traffic.running.getLast().finish());
    assertThat(traffic.started).hasSize(52);

    traffic.change(limits -> limits.withClass("c", NONE));
    capped.finish();
    assertThat(
            traffic.serve(10).stream().filter(job -> job.flow.admissionClass().equals("c")).count())
        .isBetween(4L, 6L);
  }

  @Test
  void aCallInItsTokenFloorPassesAnotherClassesBorrower() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(1_000)
                    .admissionClass("a", NONE.withTokenFloor(400))
                    .admissionClass("b", NONE));
    traffic.send(in("b"), 100);
    Job front = blockBehindLargeCall(traffic, 300, 600);
    assertThat(traffic.send(in("a"), 100).isRunning()).isTrue();
    assertThat(traffic.send(in("a"), 1).isWaiting()).as("a borrower").isTrue();
    traffic.running.getFirst().finish();
    assertThat(front.isRunning()).isTrue();
  }

  @Test
  void aCallInItsFloorPassesBorrowersOfItsOwnClass() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(1_000)
                    .admissionClass("a", NONE.withTokenFloor(200))
                    .admissionClass("b", NONE));
    traffic.send(in("b"), 700);
    traffic.send(in("a").withTenant("x"), 800);
    traffic.send(in("a").withTenant("y"), 700);
    Job first = traffic.send(in("a").withTenant("z"), 150);
    Job second = traffic.send(in("a").withTenant("z"), 150);
    assertThat(first.isRunning()).isTrue();
    assertThat(second.isWaiting()).isTrue();
    first.finish();
    assertThat(second.isRunning()).isTrue();
  }

  @Test
  void aLargeCallThatNeedsItsFloorIsNotStarvedFromInsideIt() {
    var traffic =
        new FairTraffic(
            100, b -> b.tokenBudget(1_000).admissionClass("a", NONE.withTokenFloor(200)));
    Job small = traffic.send(tenant("s"), 50);
    Job large = traffic.send(tenant("L"), 990);
    assertThat(traffic.send(tenant("s"), 50).isWaiting()).isTrue();
    small.finish();
    assertThat(large.isRunning()).isTrue();
  }

  @Test
  void aCallInItsSlotFloorPassesWhileTheLargeCallCanStillFit() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(1_000)
                    .admissionClass("a", NONE.withSlotFloor(10))
                    .admissionClass("b", NONE));
    Job front = blockBehindLargeCall(traffic, 500, 800);
    Job passer = traffic.send(in("a"), 200);
    Job next = traffic.send(in("a"), 50);
    assertThat(passer.isRunning()).isTrue();
    assertThat(next.isWaiting()).isTrue();
    passer.finish();
    assertThat(next.isRunning()).isTrue();
    traffic.running.getFirst().finish();
    assertThat(front.isRunning()).isTrue();
  }

  @Test
  void highPriorityUsesTheReservePastAnotherClassesNormalCall() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(1_000)
                    .highPriorityReserve(300)
                    .admissionClass("a", NONE)
                    .admissionClass("b", NONE));
    blockBehindLargeCall(traffic, 650, 100);
    assertThat(traffic.send(in("a").withTenant("n"), 10).isWaiting()).isTrue();
    assertThat(traffic.send(in("a").withPriority(Priority.HIGH), 300).isRunning()).isTrue();
  }

  @Test
  void aPasserLeavesTheFrontItsQuota() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(2_000)
                    .quota(Quota.settled().tokensPerMinute(600))
                    .admissionClass("a", NONE.withTokenFloor(1_000))
                    .admissionClass("b", NONE));
    Job front = blockBehindLargeCall(traffic, 500, 400);
    Job small = traffic.send(in("a"), 50);
    assertThat(small.isWaiting()).isTrue();
    traffic.time.advance(Duration.ofSeconds(31));
    assertThat(front.isRunning()).isTrue();
    assertThat(small.isWaiting()).isTrue();
    traffic.time.advance(Duration.ofSeconds(5));
    assertThat(small.isRunning()).isTrue();
  }

  @Test
  void aTenantAtItsCapHoldsUpNobody() {
    var traffic =
        new FairTraffic(
            100,
            b ->
                b.tokenBudget(10_000)
                    .admissionClass("a", NONE.withTenantSlots(2).withTenantTokens(500)));
    List<Job> bySlots = traffic.send(3, tenant("x"), 10);
    List<Job> byTokens = traffic.send(2, tenant("y").withPriority(Priority.HIGH), 300);
    assertThat(traffic.waiting).containsExactly(bySlots.get(2), byTokens.get(1));
    assertThat(traffic.send(tenant("z"), 500).isRunning()).isTrue();

    bySlots.getFirst().finish();
    assertThat(traffic.waiting).containsExactly(byTokens.get(1));
    byTokens.getFirst().permit().reportProgress(TokenUsage.of(300, 0), 0, 200);
    assertThat(byTokens.get(1).isRunning()).isTrue();
  }

  @Test
  void aCappedTenantsNextCallIsTriedWhenItsHeadLeavesOrTheCapRises() {
    var traffic =
        new FairTraffic(
            100, b -> b.tokenBudget(10_000).admissionClass("a", NONE.withTenantTokens(500)));
    traffic.send(tenant("x"), 300);
    Job large = traffic.send(tenant("x"), 300);
    Job small = traffic.send(tenant("x"), 200);
    Job last = traffic.send(tenant("x"), 200);
    large.cancel();
    assertThat(small.isRunning()).isTrue();
    assertThat(last.isWaiting()).isTrue();
    traffic.change(limits -> limits.withClass("a", NONE.withTenantTokens(700)));
    assertThat(last.isRunning()).isTrue();
  }

  @Test
  void withoutAFairQueueATenantCapRefusesAtOnce() {
    LlmBulkhead bulkhead =
        Fixtures.builder(10, new SimulatedTime())
            .maxQueue(5)
            .tokenBudget(1_000)
            .admissionClass("a", NONE)
            .build();
    Permit first = keep(bulkhead.acquire(Fixtures.REQUEST, tenant("x")).orElseThrow());
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withClass("a", NONE.withTenantSlots(1)));

    Rejection rejection = Fixtures.rejection(bulkhead.acquire(Fixtures.REQUEST, tenant("x")));
    assertThat(rejection.reason()).isEqualTo(RejectReason.CONCURRENCY_LIMIT);
    assertThat(rejection.constraint()).contains(Constraint.TENANT);
    assertThat(keep(bulkhead.acquire(Fixtures.REQUEST))).isInstanceOf(Permit.class);
    assertThat(bulkhead.acquire(Fixtures.REQUEST))
        .as("calls with no tenant are one tenant")
        .isInstanceOf(Rejection.class);
    first.close();
    assertThat(keep(bulkhead.acquire(Fixtures.REQUEST, tenant("x")))).isInstanceOf(Permit.class);
  }
}
