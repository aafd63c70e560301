package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.FairTraffic.in;
import static dev.llmbulkhead.core.FairTraffic.tenant;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.FairTraffic.Job;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The order in which a fair queue serves. */
class FairSharingTest {
  private static final ClassLimits NONE = ClassLimits.none();

  private static String tenants(List<Job> jobs) {
    return String.join("", jobs.stream().map(job -> job.flow.tenant()).toList());
  }

  private static String classes(List<Job> jobs) {
    return String.join("", jobs.stream().map(job -> job.flow.admissionClass()).toList());
  }

  @Test
  void tenantsShareTokensNotCalls() {
    var traffic = new FairTraffic(1, b -> b);
    traffic.send(tenant("first"), 1);
    traffic.send(5, tenant("L"), 300);
    traffic.send(15, tenant("s"), 100);
    assertThat(tenants(traffic.serve(12))).isEqualTo("LsssLsssLsss");
  }

  @Test
  void aFlowIsFirstInFirstOut() {
    var traffic = new FairTraffic(10, b -> b.tokenBudget(1_000));
    Job holder = traffic.send(tenant("a"), 600);
    Job large = traffic.send(tenant("a"), 900);
    Job small = traffic.send(tenant("a"), 100);
    assertThat(small.isWaiting()).isTrue();
    holder.finish();
    assertThat(traffic.running).containsExactly(large, small);
  }

  @Test
  void classesShareByWeightWhateverTheirTenants() {
    var traffic =
        new FairTraffic(
            1,
            b ->
                b.admissionClass("a", NONE.withWeight(3))
                    .admissionClass("b", NONE)
                    .admissionClass("z", NONE));
    traffic.send(in("z"), 1);
    traffic.send(40, in("a"), 100);
    IntStream.range(0, 40).forEach(i -> traffic.send(in("b").withTenant("t" + i), 100));
    assertThat(classes(traffic.serve(40)).chars().filter(c -> c == 'a').count()).isEqualTo(30);
  }

  @Test
  void highPriorityGoesFirstWithinItsClassAlone() {
    var traffic =
        new FairTraffic(
            1,
            b -> b.admissionClass("a", NONE).admissionClass("b", NONE).admissionClass("z", NONE));
    traffic.send(in("z"), 1);
    traffic.send(2, in("a").withTenant("n"), 100);
    traffic.send(4, in("b").withTenant("b"), 100);
    traffic.send(2, in("a").withTenant("H").withPriority(Priority.HIGH), 100);
    assertThat(tenants(traffic.serve(8))).isEqualTo("bHbHnbnb");
  }

  @Test
  void aFlowIsChargedWhatItReallyUsed() {
    var traffic = new FairTraffic(1, b -> b);
    traffic.send(tenant("first"), 1);
    traffic.send(20, tenant("t"), 1_000);
    traffic.send(20, tenant("F"), 1_000);
    for (int i = 0; i < 10; i++) {
      Job job = traffic.running.getFirst();
      job.finishUsing(job.flow.tenant().equals("t") ? 250 : job.size);
    }
    assertThat(tenants(traffic.started.subList(1, 11))).isEqualTo("tFttttFttt");
  }

  @Test
  void partialUsageDoesNotLowerTheCharge() {
    var traffic = new FairTraffic(1, b -> b);
    Job cut = traffic.send(tenant("a"), 1_000);
    traffic.send(tenant("a"), 100);
    traffic.send(12, tenant("b"), 100);
    cut.permit().reportUsage(TokenUsage.of(10, 0));
    traffic.running.remove(cut);
    cut.permit().close();
    traffic.time.runDue();
    traffic.serve(10);
    assertThat(tenants(traffic.started)).isEqualTo("a" + "b".repeat(10) + "a");
  }

  @Test
  void anIdleTenantBanksNoCredit() {
    var traffic = new FairTraffic(2, b -> b);
    Job longCall = traffic.send(tenant("i"), 1);
    traffic.send(100, tenant("b"), 100);
    IntStream.range(0, 50).forEach(_ -> traffic.running.getLast().finish());
    traffic.send(20, tenant("i"), 100);
    int before = traffic.started.size();
    IntStream.range(0, 20).forEach(_ -> traffic.running.getLast().finish());
    assertThat(longCall.isRunning()).isTrue();
    assertThat(
            tenants(traffic.started.subList(before, before + 20))
                .chars()
                .filter(c -> c == 'i')
                .count())
        .isEqualTo(10);
  }

  @Test
  void anIdleClassBanksNoCredit() {
    var traffic = new FairTraffic(1, b -> b.admissionClass("b", NONE).admissionClass("i", NONE));
    traffic.send(100, in("b"), 100);
    traffic.serve(50);
    traffic.send(20, in("i"), 100);
    assertThat(classes(traffic.serve(8))).isEqualTo("ibibibib");
  }

  @Test
  void refundsOfUncontendedCallsAreNoCreditAgainstANewcomer() {
    var traffic = new FairTraffic(100, b -> b.tokenBudget(10_000));
    traffic.send(200, tenant("a"), 1_000);
    traffic.send(200, tenant("b"), 1_000);
    IntStream.range(0, 10).forEach(_ -> traffic.running.getFirst().finishUsing(10));
    assertThat(traffic.running.stream().filter(job -> job.flow.tenant().equals("b")).count())
        .isBetween(5L, 6L);
  }

  @Test
  @Tag("slow")
  void aTenantWithNothingWaitingOrRunningCostsNoMemory() {
    var traffic =
        new FairTraffic(
            1,
            b ->
                b.tokenBudget(100).admissionClass("a", NONE.withTenantSlots(1).withTokenFloor(50)));
    var names = new ArrayList<WeakReference<String>>();
    for (int i = 0; i < 3; i++) {
      String name = "tenant-" + i;
      names.add(new WeakReference<>(name));
      traffic.send(2, tenant(name), 10);
    }
    traffic.waiting.getLast().cancel();
    traffic.waiting.getLast().cancel();
    traffic.serve(4);
    // Only explain() still knows them, among the latest 500 calls and refusals.
    for (int i = 0; i < 500; i++) {
      traffic
          .bulkhead
          .acquire(Fixtures.REQUEST, Fixtures.reserving(1, 1).withTenant("later"))
          .orElseThrow()
          .release();
      Fixtures.rejection(traffic.bulkhead.acquire(Fixtures.REQUEST, Fixtures.reserving(999, 1)));
    }
    traffic.started.clear();
    Fixtures.await(
        () -> {
          System.gc();
          return names.stream().allMatch(name -> name.get() == null);
        });
    Fixtures.assertIdle(traffic.bulkhead);
  }

  @Test
  void aLargeCallHoldsUpSmallOnesUntilItFits() {
    var traffic = new FairTraffic(100, b -> b.tokenBudget(1_000));
    traffic.send(15, tenant("s"), 100);
    Job large = traffic.send(tenant("L"), 900);
    assertThat(traffic.serve(8)).isEmpty();
    assertThat(traffic.serve(1)).containsExactly(large);
  }

  @Test
  void whenALargeHeadLeavesThoseWhoFitStartAtOnce() {
    var traffic = new FairTraffic(100, b -> b.tokenBudget(1_000));
    traffic.send(tenant("s"), 500);
    Job cancelled = traffic.send(tenant("L"), 900);
    traffic.send(tenant("M").withTimeout(Fixtures.SECOND), 800);
    Job small = traffic.send(tenant("s"), 100);
    cancelled.cancel();
    assertThat(small.isWaiting()).isTrue();
    traffic.time.advance(Fixtures.SECOND);
    assertThat(small.isRunning()).isTrue();
  }

  @Test
  void aReportThatFreesTokensStartsThoseWhoFit() {
    var traffic = new FairTraffic(100, b -> b.tokenBudget(1_000));
    Job streaming = traffic.send(tenant("a"), 900);
    Job next = traffic.send(tenant("b"), 500);
    streaming.permit().reportProgress(TokenUsage.of(900, 0), 0, 501);
    assertThat(next.isWaiting()).isTrue();
    streaming.permit().reportProgress(TokenUsage.of(900, 0), 0, 500);
    assertThat(next.isRunning()).isTrue();
  }

  @Test
  void wouldAdmitAgreesWithTheOrderAndChangesNothing() {
    var traffic = new FairTraffic(100, b -> b.tokenBudget(1_000));
    traffic.send(tenant("a"), 500);
    traffic.send(tenant("a"), 900);
    Function<String, Preview.Outcome> preview =
        name ->
            traffic
                .bulkhead
                .wouldAdmit(Fixtures.REQUEST, tenant(name).withReservation(Reservation.of(100, 0)))
                .outcome();
    BulkheadStats before = traffic.bulkhead.stats();
    assertThat(preview.apply("a")).isEqualTo(Preview.Outcome.QUEUED);
    assertThat(preview.apply("b")).isEqualTo(Preview.Outcome.ADMITTED);
    assertThat(traffic.bulkhead.stats()).isEqualTo(before);
    assertThat(traffic.send(tenant("b"), 100).isRunning()).isTrue();
  }

  @Test
  @Tag("slow")
  void aTenantThatSendsOneLargeCallAtATimeKeepsItsLeadWhileOthersWait() {
    var clock = new SimulatedTime();
    LlmBulkhead shared = Fixtures.builder(10, clock).fairQueue(1_000).build();
    long[] served = new long[2];
    for (int caller = 0; caller < 150; caller++) {
      callForEver(shared, clock, "tenant " + caller % 50, 1_000, () -> served[0] += 1_000);
    }
    callForEver(shared, clock, "large", 100_000, () -> served[1] += 100_000);

    clock.advance(Duration.ofMinutes(50));

    assertThat((double) served[1] / (served[0] + served[1])).isBetween(0.015, 0.025);
  }

  private static void callForEver(
      LlmBulkhead bulkhead, SimulatedTime clock, String tenant, long tokens, Runnable count) {
    var work = new CompletableFuture<TokenUsage>();
    var _ =
        bulkhead
            .runAsync(
                Fixtures.REQUEST,
                Fixtures.reserving(tokens, 0).withTenant(tenant),
                _ -> {
                  var _ =
                      clock.schedule(
                          Fixtures.SECOND, () -> work.complete(TokenUsage.of(tokens, 0)));
                  return work;
                },
                usage -> usage)
            .thenRun(count)
            .thenRun(() -> callForEver(bulkhead, clock, tenant, tokens, count));
  }
}
