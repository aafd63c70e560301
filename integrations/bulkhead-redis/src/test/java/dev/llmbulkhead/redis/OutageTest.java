package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.awaitState;
import static dev.llmbulkhead.redis.Fleet.awaitTotals;
import static dev.llmbulkhead.redis.Fleet.queue;
import static dev.llmbulkhead.redis.Fleet.refusal;
import static dev.llmbulkhead.redis.Fleet.shared;
import static dev.llmbulkhead.redis.Fleet.sized;
import static dev.llmbulkhead.redis.Fleet.take;
import static dev.llmbulkhead.redis.Fleet.takeAll;
import static dev.llmbulkhead.shared.SharedState.CONNECTED;
import static dev.llmbulkhead.shared.SharedState.DISCONNECTED;
import static dev.llmbulkhead.shared.SharedState.NEVER_CONNECTED;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.snapshot.EventRecords;
import io.lettuce.core.AbstractRedisClient;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What happens when the server or the network fails. The bounds are those of the manual. */
@ExtendWith(NeedsServer.class)
class OutageTest {
  private static final Duration TIMEOUT = Duration.ofMillis(1_500);

  @AutoClose private final Fleet fleet = new Fleet();
  @AutoClose private final Wire wire = new Wire();
  @AutoClose private final Server server = new Server();
  private final RedisLimits store = store(server.client());

  private static RedisLimits store(AbstractRedisClient client) {
    return RedisLimits.of(client).withTimeout(TIMEOUT).withLease(ofSeconds(3));
  }

  private static UnaryOperator<BulkheadBuilder> requests(Quota preset, long amount) {
    return builder -> builder.quota(preset.limit(Meter.REQUESTS, amount, ofDays(100), amount));
  }

  /** Returns how many calls get through, one after the other. */
  private static int spendAll(LlmBulkhead replica) {
    int calls = 0;
    for (; replica.acquire(Fleet.REQUEST, sized(1)) instanceof Permit permit; calls++) {
      permit.close();
    }
    return calls;
  }

  @Test
  void aSilentServerLeavesEachReplicaItsShareWhileOneHoldsNearlyEverything() {
    var replicas = new ArrayList<LlmBulkhead>();
    for (int i = 0; i < 3; i++) {
      replicas.add(fleet.join(store, 12, builder -> builder.tokenBudget(2_400)));
    }
    var held = new ArrayList<Permit>();
    for (int i = 0; i < 11; i++) {
      held.add(take(replicas.get(0), 100));
    }
    fleet.awaitTotals(11, 1_100);
    var events = new CopyOnWriteArrayList<BulkheadEvent>();
    replicas.get(1).subscribe(events::add);

    server.freeze();
    long start = System.nanoTime();
    Rejection rejection = refusal(replicas.get(0), 100);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(TIMEOUT.multipliedBy(8));
    assertThat(rejection.constraint()).contains(Constraint.SHARED_OUTAGE);
    assertThat(rejection.message()).contains("cannot be reached");
    List<Permit> bySlots = takeAll(replicas.get(1), 100);
    List<Permit> byTokens = takeAll(replicas.get(2), 400);
    assertThat(bySlots).hasSize(12 / 3);
    assertThat(byTokens).hasSize(2_400 / 3 / 400);
    assertThat(shared(replicas.get(1)).admittedAlone()).isGreaterThanOrEqualTo(4);

    server.thaw();
    fleet.awaitTotals(17, 2_300);
    refusal(replicas.get(2), 1);
    List.of(held, bySlots, byTokens).forEach(permits -> permits.forEach(Permit::close));
    fleet.awaitTotals(0, 0);
    var lost = new EventRecords.SharedStateChanged(CONNECTED, DISCONNECTED);
    var found = new EventRecords.SharedStateChanged(DISCONNECTED, CONNECTED);
    Eventually.holds("the event", () -> events.contains(found));
    assertThat(events).containsSubsequence(lost, found);
  }

  @Test
  void aReplicaThatIsCutOffKeepsToItsShareAndTheOthersGetItsHoldsAfterTheLease() {
    LlmBulkhead cutOff = fleet.join(store(server.client(wire::route)), 6, b -> b.maxQueue(5));
    LlmBulkhead other = fleet.join(store, 6, builder -> builder.maxQueue(5));
    Permit before = take(cutOff, 1);
    fleet.awaitTotals(1, 0);

    wire.cut();
    assertThat(takeAll(cutOff, 1)).hasSize(6 / 2 - 1);
    CompletableFuture<Admission> waiter = queue(cutOff, sized(1));
    before.close();
    assertThat(waiter.join()).isInstanceOf(Permit.class);
    awaitTotals(other, 1, 0, 0);
    List<Permit> all = takeAll(other, 1);
    assertThat(all).hasSize(6);

    wire.mend();
    fleet.awaitTotals(6 + 3, 0);
    all.forEach(Permit::close);
    fleet.awaitTotals(3, 0);
  }

  @Test
  void afterAnEmptyRestartReplicasRestoreHoldsLimitsAndSpending() {
    var settings = requests(Quota.settled(), 20);
    LlmBulkhead a = fleet.join(store, 2, settings);
    LlmBulkhead b = fleet.join(store, 2, settings);
    Limits raised = a.limits().nextRevision().withMaxConcurrent(8);
    a.applyLimits(raised);
    var held = new ArrayList<Permit>();
    for (int i = 0; i < 6; i++) {
      held.add(take(a, 1));
    }
    fleet.awaitTotals(6, 0);

    server.kill();
    awaitState(a, DISCONNECTED);
    awaitState(b, DISCONNECTED);
    held.removeLast().close();
    take(b, 1).close();
    server.startEmpty();

    fleet.awaitTotals(5, 0);
    assertThat(fleet.join(store, 2, settings).limits()).isEqualTo(raised);
    held.addAll(takeAll(b, 1));
    assertThat(held).hasSize(8);
    held.forEach(Permit::close);
    fleet.awaitTotals(0, 0);
    assertThat(spendAll(b)).isEqualTo(20 - 6 - 1 - 3);
  }

  @Test
  void theFirstReplicaBackAtAnEmptyServerTakesOnlyItsShare() {
    RedisLimits patient = store.withLease(ofSeconds(30));
    LlmBulkhead late = fleet.join(store(server.client(wire::route)), 6, builder -> builder);
    LlmBulkhead early = fleet.join(patient.withTimeout(Fleet.NEVER_LATE), 6, builder -> builder);
    List<Permit> held = takeAll(late, 1);
    fleet.awaitTotals(6, 0);

    wire.cut();
    server.say("FLUSHALL");
    server.say("SCRIPT FLUSH");

    assertThat(takeAll(early, 1)).hasSize(6 / 2);
    wire.mend();
    fleet.awaitTotals(6 + 3, 0);
    held.forEach(Permit::close);
    fleet.awaitTotals(3, 0);
  }

  @Test
  void aShareOfTheQuotaIsSpentAloneAndBookedAfterwards() {
    LlmBulkhead a = fleet.join(store(server.client(wire::route)), 9, requests(Quota.settled(), 20));
    LlmBulkhead b = fleet.join(store, 9, requests(Quota.settled(), 20));
    for (int i = 0; i < 4; i++) {
      take(b, 1);
    }
    fleet.awaitTotals(4, 0);

    wire.cut();
    assertThat(spendAll(a)).isEqualTo((20 - 4) / 2);
    assertThat(refusal(a, 1).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    wire.mend();

    fleet.awaitTotals(4, 0);
    assertThat(spendAll(b)).isEqualTo(20 - 4 - 8);
  }

  @Test
  void anAdmissionThatIsRepeatedAfterALostReplyCountsOnce() {
    RedisLimits flaky = store(server.client(wire::route)).withTimeout(Fleet.NEVER_LATE);
    UnaryOperator<BulkheadBuilder> settings =
        builder -> requests(Quota.settled(), 5).apply(builder).tokenBudget(100_000);
    LlmBulkhead a = fleet.join(flaky.withLease(ofSeconds(30)), 9, settings);
    LlmBulkhead b = fleet.join(store, 9, settings);
    byte[] size = ByteBuffer.allocate(8).order(ByteOrder.LITTLE_ENDIAN).putDouble(12_345).array();

    wire.loseReplyTo(sent -> sent.contains(new String(size, StandardCharsets.ISO_8859_1)));
    take(a, 12_345);

    assertThat(wire.lostReplies).hasValue(1);
    fleet.awaitTotals(1, 12_345);
    assertThat(spendAll(b)).isEqualTo(4);
  }

  @Test
  void holdsOutliveManyLeases() throws InterruptedException {
    LlmBulkhead holder = fleet.join(store.withLease(ofSeconds(1)), 1, builder -> builder);
    LlmBulkhead other = fleet.join(store, 1, builder -> builder);
    take(holder, 1);

    Thread.sleep(3_000);

    fleet.awaitTotals(1, 0);
    refusal(other, 1);
  }

  @Test
  void aReplicaThatNeverReachedTheServerServesACautiousShareAndSaysSo() {
    server.kill();
    LlmBulkhead replica = fleet.start(store, 16, requests(Quota.settled(), 80));
    LlmBulkhead oneOfTwo =
        fleet.start(store.withAssumedReplicas(2), 16, requests(Quota.settled(), 80));

    assertThat(shared(replica).state()).isEqualTo(NEVER_CONNECTED);
    assertThat(takeAll(replica, 1)).hasSize(16 / 8);
    assertThat(refusal(replica, 1).constraint()).contains(Constraint.SHARED_OUTAGE);
    assertThat(spendAll(oneOfTwo)).isEqualTo(80 / 2);
    assertThat(Logged.about(fleet.name).getFirst()).contains("WARNING", "1/8 of each limit");

    server.startEmpty();
    fleet.awaitTotals(2, 0);
    assertThat(spendAll(replica)).isEqualTo(80 - 2 - 40);
  }

  @Test
  void theOtherPoliciesRefuseAllOrAllowAll() {
    LlmBulkhead strict =
        fleet.join(store.withOutagePolicy(OutagePolicy.REFUSE_ALL), 4, b -> b.maxQueue(1));
    LlmBulkhead lenient =
        fleet.join(store.withOutagePolicy(OutagePolicy.ALLOW_ALL), 4, b -> b.maxQueue(1));
    List<Permit> held = takeAll(lenient, 1);
    CompletableFuture<Admission> waiter = queue(strict, sized(1));

    server.kill();

    assertThat(((Rejection) waiter.join()).constraint()).contains(Constraint.SHARED_OUTAGE);
    held.forEach(Permit::close);
    assertThat(takeAll(lenient, 1)).hasSize(4);
  }

  @Test
  void limitsAppliedInAnOutageHoldHereAtOnceAndReachTheOthersLater() {
    LlmBulkhead a = fleet.join(store(server.client(wire::route)), 4, b -> b.tokenBudget(100));
    LlmBulkhead b = fleet.join(store, 4, builder -> builder.tokenBudget(100));
    Limits stopped = a.limits().nextRevision().withMaxConcurrent(0);
    wire.cut();

    assertThatIllegalStateException()
        .isThrownBy(() -> a.setBudget(5))
        .withMessageContaining("applyLimits");
    assertThat(a.applyLimits(stopped)).isTrue();
    refusal(a, 1);

    wire.mend();
    Eventually.holds("the limits", () -> b.limits().equals(stopped));
  }
}
