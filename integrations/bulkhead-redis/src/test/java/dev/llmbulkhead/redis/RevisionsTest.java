package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.queue;
import static dev.llmbulkhead.redis.Fleet.refusal;
import static dev.llmbulkhead.redis.Fleet.sized;
import static dev.llmbulkhead.redis.Fleet.take;
import static dev.llmbulkhead.redis.Fleet.takeAll;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.SpendLimit;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How replicas come to agree on their limits. */
@ExtendWith(NeedsServer.class)
class RevisionsTest {
  @AutoClose private static Server server;
  private static RedisLimits store;

  @AutoClose private final Fleet fleet = new Fleet();

  @BeforeAll
  static void startServer() {
    server = new Server();
    store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);
  }

  private List<String> warnings() {
    return Logged.about(fleet.name).stream().filter(line -> line.startsWith("WARNING")).toList();
  }

  /** Starts a replica whose lease, and so its grace for others, is short. */
  private LlmBulkhead deploy(int slots) {
    return fleet.join(store.withLease(Duration.ofMillis(750)), slots, builder -> builder);
  }

  private static void operatorSets(LlmBulkhead replica, int slots) {
    assertThat(replica.applyLimits(replica.limits().nextRevision().withMaxConcurrent(slots)))
        .isTrue();
  }

  private static void awaitSlots(LlmBulkhead replica, int slots) {
    Eventually.holds(slots + " slots", () -> replica.limits().maxConcurrent() == slots);
  }

  private static void awaitLimits(LlmBulkhead replica, Limits limits) {
    Eventually.holds("the limits " + limits, () -> replica.limits().equals(limits));
  }

  private static Allowances allowances(long requests) {
    Quota quota = Quota.settled().requestsPerMinute(requests);
    return Allowances.none()
        .withTenantQuota(quota)
        .withTenantQuota("{a}\0\ud800%", quota.tokensPerMinute(5))
        .withTenantQuota("long".repeat(20_000), quota)
        .withSpend(SpendLimit.rolling(new BigDecimal("3999999.000000000001"), Duration.ofHours(1)));
  }

  @Test
  void allowancesAreSharedAndCanBeTakenAway() {
    LlmBulkhead first = deploy(1);
    LlmBulkhead second = deploy(1);

    for (Allowances allowances : List.of(allowances(3), Allowances.none())) {
      Limits next = first.limits().nextRevision().withAllowances(allowances);
      assertThat(first.applyLimits(next)).isTrue();
      awaitLimits(second, next);
    }
  }

  @Test
  void aRedeployThatChangesOnlyAllowancesReplacesThem() {
    LlmBulkhead old = deploy(1);

    fleet.bare(store, new SharedTerms(Limits.of(1).withAllowances(allowances(4)), List.of()));

    awaitLimits(old, Limits.of(1).withRevision(1).withAllowances(allowances(4)));
  }

  @Test
  void appliedLimitsReachEveryReplicaWhole() {
    Quota quota = Quota.azure().requestsPerMinute(600).tokensPerDay(1_000_000_000_000L);
    var replicas = new LlmBulkhead[2];
    for (int i = 0; i < 2; i++) {
      replicas[i] =
          fleet.join(
              store,
              1,
              b ->
                  b.maxQueue(1)
                      .tokenBudget(9)
                      .quota(quota)
                      .admissionClass("é\"", ClassLimits.none()));
    }
    var events = new CopyOnWriteArrayList<BulkheadEvent>();
    replicas[1].subscribe(events::add);
    take(replicas[0], 1);
    CompletableFuture<Admission> waiter = queue(replicas[1], sized(1));
    Limits next =
        replicas[0]
            .limits()
            .withRevision(Long.MAX_VALUE - 1)
            .withMaxConcurrent(2)
            .withHighPriorityReserve(3)
            .withClass("é\"", ClassLimits.none().withSlotCeiling(2).withTenantTokens(5))
            .withQuota(
                Quota.bedrock().outputWeight(5).limit(Meter.TOKENS, 7, Duration.ofMillis(1500)));

    assertThat(replicas[0].applyLimits(next)).isTrue();

    assertThat(waiter.join()).isInstanceOf(Permit.class);
    awaitLimits(replicas[1], next);
    Eventually.holds(
        "the event", () -> events.stream().anyMatch(BulkheadEvent.Reconfigured.class::isInstance));
    assertThat(replicas[1].applyLimits(next.withMaxConcurrent(5))).isFalse();
    assertThat(replicas[1].applyLimits(next.nextRevision())).isTrue();
    assertThat(warnings()).isEmpty();
  }

  @Test
  void aChangedConfigurationAppliesOverAnOperatorsChanges() {
    LlmBulkhead old = deploy(2);
    operatorSets(old, 3);
    operatorSets(old, 4);

    LlmBulkhead redeployed = deploy(9);

    assertThat(redeployed.limits()).isEqualTo(Limits.of(9).withRevision(3));
    awaitSlots(old, 9);
    assertThat(takeAll(old, 1)).hasSize(9);
    assertThat(Logged.about(fleet.name))
        .singleElement()
        .asString()
        .contains("changed configuration");
  }

  @Test
  void anUnchangedRestartKeepsAnOperatorsChange() {
    LlmBulkhead before = deploy(2);
    operatorSets(before, 3);
    before.close();

    assertThat(deploy(2).limits().maxConcurrent()).isEqualTo(3);
    assertThat(Logged.about(fleet.name)).singleElement().asString().contains("unchanged");
  }

  @Test
  void anOldReplicaThatRestartsDuringADeployChangesNothingUntilTheNewOnesAreRolledBack() {
    deploy(2).close();
    LlmBulkhead redeployed = fleet.join(store, 9, builder -> builder);
    operatorSets(redeployed, 8);

    LlmBulkhead restarted = deploy(2);
    assertThat(restarted.limits().maxConcurrent()).isEqualTo(8);
    assertThat(Logged.about(fleet.name).getLast()).contains("follows a newer configuration");

    redeployed.close();
    awaitSlots(restarted, 2);
    assertThat(deploy(9).limits().maxConcurrent()).isEqualTo(9);
  }

  @Test
  void replicasThatOutliveACanaryGoBackToTheirConfiguration() {
    LlmBulkhead survivor = deploy(2);
    LlmBulkhead canary = deploy(9);
    awaitSlots(survivor, 9);

    canary.close();

    awaitSlots(survivor, 2);
  }

  @Test
  void aNewReplicaThatRestartsBesideOldOnesKeepsAnOperatorsChange() {
    LlmBulkhead survivor = fleet.join(store, 2, builder -> builder);
    LlmBulkhead redeployed = fleet.join(store, 9, builder -> builder);
    operatorSets(redeployed, 8);

    redeployed.close();
    Fleet.awaitTotals(survivor, 1, 0, 0);

    assertThat(deploy(9).limits().maxConcurrent()).isEqualTo(8);
  }

  @Test
  void aRedeployRaisesTheInitialRevisionAndAnOldBuildFollows() {
    LlmBulkhead old = fleet.join(store, 2, builder -> builder);

    LlmBulkhead redeployed = fleet.join(store, 5, builder -> builder.initialRevision(10));
    LlmBulkhead restartedOld = fleet.join(store, 2, builder -> builder.initialRevision(9));

    awaitLimits(old, redeployed.limits());
    awaitLimits(restartedOld, redeployed.limits());
    assertThat(takeAll(old, 1)).hasSize(5);
    assertThat(warnings()).isEmpty();
  }

  @Test
  void anOldBuildTakesOnWhatItCanOfLimitsWithNewFeatures() {
    LlmBulkhead old = fleet.join(store, 9, builder -> builder);

    LlmBulkhead redeployed =
        fleet.join(
            store,
            2,
            b -> b.initialRevision(1).tokenBudget(100).admissionClass("new", ClassLimits.none()));

    Eventually.holds("a warning", () -> !warnings().isEmpty());
    assertThat(old.limits().maxConcurrent()).isEqualTo(2);
    assertThat(old.limits().classes()).isEmpty();
    take(redeployed, 100);
    assertThat(takeAll(old, 1)).hasSize(1);
  }

  @Test
  void racingBudgetsEachGetARevisionOfTheirOwn() {
    LlmBulkhead a = fleet.join(store, 2, builder -> builder.tokenBudget(1));
    LlmBulkhead b = fleet.join(store, 2, builder -> builder.tokenBudget(1));
    var results = new CopyOnWriteArrayList<Limits>();

    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < 12; i++) {
        int tokens = 100 + i;
        threads.execute(() -> results.add((tokens % 2 == 0 ? a : b).setBudget(tokens)));
      }
    }

    assertThat(results).extracting(Limits::revision).hasSize(12).doesNotHaveDuplicates();
    Limits last = results.stream().max(Comparator.comparingLong(Limits::revision)).orElseThrow();
    assertThat(last.revision()).isEqualTo(12);
    awaitLimits(a, last);
    awaitLimits(b, last);
  }

  @Test
  void aNewRevisionKeepsWhatTheQuotaHasSpent() {
    Duration period = Duration.ofDays(100);
    Quota quota = Quota.settled().limit(Meter.TOKENS, 1_000, period);
    LlmBulkhead a = fleet.join(store, 9, builder -> builder.quota(quota));
    LlmBulkhead b = fleet.join(store, 9, builder -> builder.quota(quota));
    take(a, 900);

    b.applyLimits(b.limits().nextRevision().withQuota(quota.limit(Meter.TOKENS, 1_500, period)));

    take(b, 600);
    refusal(b, 10);
  }
}
