package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.FairTraffic.in;
import static dev.llmbulkhead.core.FairTraffic.tenant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.core.FairTraffic.Job;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** When a fair queue refuses after all. */
class FairRefusalTest {
  private static final ClassLimits NONE = ClassLimits.none();

  private static void assertNeverFits(Job job, RejectReason reason, Constraint constraint) {
    assertThat(job.rejection().neverFits()).isTrue();
    assertThat(job.rejection().reason()).isEqualTo(reason);
    assertThat(job.rejection().constraint()).contains(constraint);
  }

  @Test
  void aCallThatCanNeverFitIsRefusedAtOnce() {
    var traffic =
        new FairTraffic(
            2,
            b ->
                b.tokenBudget(1_000)
                    .highPriorityReserve(100)
                    .admissionClass("floor", NONE.withSlotFloor(1).withTokenFloor(300))
                    .admissionClass("capped", NONE.withTokenCeiling(200).withTenantTokens(150))
                    .admissionClass("plain", NONE));
    traffic.send(in("floor"), 1);
    traffic.send(in("plain"), 1);
    assertNeverFits(traffic.send(in("floor"), 901), RejectReason.BUDGET_LIMIT, Constraint.GLOBAL);
    assertNeverFits(
        traffic.send(in("capped"), 201), RejectReason.BUDGET_LIMIT, Constraint.ADMISSION_CLASS);
    assertNeverFits(traffic.send(in("capped"), 151), RejectReason.BUDGET_LIMIT, Constraint.TENANT);
    assertNeverFits(
        traffic.send(in("plain"), 601),
        RejectReason.BUDGET_LIMIT,
        Constraint.ADMISSION_CLASS_PROTECTION);

    traffic.send(in("floor"), 900);
    traffic.send(in("capped"), 150);
    traffic.send(in("plain"), 600);
    traffic.send(in("plain").withPriority(Priority.HIGH), 700);
    assertThat(traffic.waiting).as("the largest that can fit").hasSize(4);
    traffic.serve(6);
    Fixtures.assertIdle(traffic.bulkhead);
  }

  @Test
  void aLimitChangeRefusesEveryWaiterThatItLeavesNoRoomFor() {
    var traffic =
        new FairTraffic(
            2, b -> b.tokenBudget(1_000).admissionClass("a", NONE).admissionClass("b", NONE));
    traffic.send(2, in("a"), 100);
    Job small = traffic.send(in("a"), 100);
    Job large = traffic.send(in("a"), 800);
    Job slotless = traffic.send(in("b"), 100);
    traffic.change(limits -> limits.withTokenBudget(500).withClass("a", NONE.withSlotFloor(2)));
    assertNeverFits(large, RejectReason.BUDGET_LIMIT, Constraint.GLOBAL);
    assertNeverFits(
        slotless, RejectReason.CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS_PROTECTION);
    assertThat(small.isWaiting()).isTrue();
  }

  @Test
  void aLimitOfZeroPausesWaitersAndNewcomers() {
    List<UnaryOperator<Limits>> pauses =
        List.of(
            limits -> limits.withMaxConcurrent(0),
            limits -> limits.withTokenBudget(0),
            limits -> limits.withClass("a", NONE.withSlotCeiling(0)),
            limits -> limits.withClass("a", NONE.withTokenCeiling(0)),
            limits -> limits.withClass("a", NONE.withTenantSlots(0)),
            limits -> limits.withClass("a", NONE.withTenantTokens(0)));
    for (UnaryOperator<Limits> pause : pauses) {
      var traffic = new FairTraffic(2, b -> b.tokenBudget(1_000).admissionClass("a", NONE));
      Limits open = traffic.bulkhead.limits();
      traffic.send(3, in("a"), 100);
      traffic.change(pause);
      traffic.send(in("a"), 100);
      assertThat(traffic.serve(2)).isEmpty();
      assertThat(traffic.waiting).hasSize(2);
      traffic.change(limits -> open.withRevision(limits.revision()));
      assertThat(traffic.running).hasSize(2);
    }
  }

  @Test
  void aFullQueueGivesWayFromTheEndOfItsLongestFlow() {
    var traffic = new FairTraffic(0, b -> b.fairQueue(5));
    List<Job> hog = traffic.send(6, tenant("hog"), 100);
    assertThat(hog.get(5).rejection().reason()).isEqualTo(RejectReason.QUEUE_LIMIT);

    List<Job> other = traffic.send(3, tenant("other"), 100);
    assertThat(hog.get(4).rejection().reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    assertThat(traffic.waiting)
        .containsExactly(hog.get(0), hog.get(1), hog.get(2), other.get(0), other.get(1));
    assertThat(traffic.bulkhead.stats().counters().rejected(RejectReason.QUEUE_LIMIT)).isEqualTo(4);
  }

  @Test
  void theClassFurthestOverItsWeightedShareGivesWay() {
    var traffic =
        new FairTraffic(
            0,
            b ->
                b.fairQueue(8)
                    .admissionClass("heavy", NONE.withWeight(3))
                    .admissionClass("light", NONE));
    traffic.send(3, in("light").withTenant("short"), 100);
    traffic.send(5, in("light").withTenant("long"), 100);
    traffic.send(2, in("heavy"), 100);
    assertThat(traffic.waiting.stream().filter(job -> job.flow.tenant().equals("long"))).hasSize(3);

    traffic.send(10, in("heavy"), 100);
    traffic.send(10, in("light").withTenant("late"), 100);
    assertThat(traffic.bulkhead.stats().classes().get("heavy").pending()).isEqualTo(6);
    assertThat(traffic.bulkhead.stats().classes().get("light").pending()).isEqualTo(2);
  }

  @Test
  void withNoPlacesARefusalNamesTheLimit() {
    var traffic = new FairTraffic(10, b -> b.fairQueue(0).tokenBudget(100));
    traffic.send(tenant("a"), 100);
    assertThat(traffic.send(tenant("b"), 1).rejection().reason())
        .isEqualTo(RejectReason.BUDGET_LIMIT);
  }

  @Test
  void aWaitEndsAtItsTimeoutOrOnClose() {
    var traffic = new FairTraffic(10, b -> b.tokenBudget(100).queueTimeout(Fixtures.SECOND));
    traffic.send(tenant("a"), 100);
    Job timed = traffic.send(tenant("b"), 1);
    Job patient = traffic.send(tenant("c").withTimeout(Duration.ofDays(1)), 1);
    traffic.time.advance(Fixtures.SECOND);
    assertThat(timed.rejection().reason()).isEqualTo(RejectReason.TIMEOUT);
    traffic.bulkhead.close();
    assertThat(patient.rejection().reason()).isEqualTo(RejectReason.SHUTDOWN);
    assertThat(traffic.time.scheduled()).isZero();
  }
}
