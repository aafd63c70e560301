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
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.logging.Handler;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** How replicas come to agree on their limits. */
@ExtendWith(NeedsServer.class)
class RevisionsTest {
  private static final Logger LOGGER = Logger.getLogger("dev.llmbulkhead");
  private static final List<String> WARNINGS = new CopyOnWriteArrayList<>();

  @AutoClose private static Server server;
  private static RedisLimits store;

  @AutoClose private final Fleet fleet = new Fleet();

  @BeforeAll
  static void startServer() {
    server = new Server();
    store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);
    LOGGER.addHandler(
        new Handler() {
          @Override
          public void publish(LogRecord entry) {
            if (entry.getLevel().equals(Level.WARNING)) {
              WARNINGS.add(entry.getMessage());
            }
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        });
  }

  private List<String> warnings() {
    return WARNINGS.stream().filter(text -> text.contains(fleet.name)).toList();
  }

  private static void awaitLimits(LlmBulkhead replica, Limits limits) {
    Eventually.holds("the limits " + limits, () -> replica.limits().equals(limits));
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
  void atEqualRevisionsTheServerWinsWithAWarning() {
    LlmBulkhead first = fleet.join(store, 2, builder -> builder);

    LlmBulkhead second = fleet.join(store, 50, builder -> builder);

    awaitLimits(second, first.limits());
    assertThat(takeAll(second, 1)).hasSize(2);
    Eventually.holds("a warning", () -> !warnings().isEmpty());
    assertThat(warnings()).singleElement().asString().contains("raise initialRevision");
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
