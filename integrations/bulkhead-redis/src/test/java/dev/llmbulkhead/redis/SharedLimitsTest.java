package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Fleet.REQUEST;
import static dev.llmbulkhead.redis.Fleet.queue;
import static dev.llmbulkhead.redis.Fleet.refusal;
import static dev.llmbulkhead.redis.Fleet.shared;
import static dev.llmbulkhead.redis.Fleet.sized;
import static dev.llmbulkhead.redis.Fleet.take;
import static dev.llmbulkhead.redis.Fleet.takeAll;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What replicas share while the server is well. */
@ExtendWith(NeedsServer.class)
class SharedLimitsTest {
  @AutoClose private static Server server;
  private static RedisLimits store;

  @AutoClose private final Fleet fleet = new Fleet();
  private LlmBulkhead a;
  private LlmBulkhead b;

  @BeforeAll
  static void startServer() {
    server = new Server();
    store = RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);
  }

  private void twoReplicas(int slots, UnaryOperator<BulkheadBuilder> settings) {
    a = fleet.join(store, slots, settings);
    b = fleet.join(store, slots, settings);
  }

  private static Quota daily(Quota preset, long tokens) {
    return preset.limit(Meter.TOKENS, tokens, ofDays(100), tokens);
  }

  @Test
  void slotsAreShared() {
    twoReplicas(3, builder -> builder);
    List<Permit> held = List.of(take(a, 1), take(a, 1), take(b, 1));

    Rejection rejection = refusal(b, 1);

    assertThat(rejection.reason()).isEqualTo(RejectReason.CONCURRENCY_LIMIT);
    assertThat(rejection.constraint()).contains(Constraint.SHARED);
    assertThat(rejection.message()).contains("shared between replicas");
    held.forEach(Permit::close);
    fleet.awaitTotals(0, 0);
    assertThat(takeAll(b, 1)).hasSize(3);
  }

  @Test
  void eachDeploymentsSlotsAndQuotaAreSharedAndADeniedCallGoesElsewhere() {
    twoReplicas(
        10,
        builder ->
            builder
                .deployment("east", Deployment.of().withMaxConcurrent(1))
                .deployment(
                    "west", Deployment.of(daily(Quota.settled(), 100)).withTier(1, Duration.ZERO)));
    Permit east = take(a, 1);

    assertThat(take(b, 100).deployment()).contains("west");
    assertThat(refusal(a, 50).constraint()).contains(Constraint.DEPLOYMENT);

    east.close();
    Eventually.holds(
        "east's slot",
        () ->
            b.acquire(REQUEST, sized(1)) instanceof Permit permit
                && Fleet.keep(permit).deployment().equals(Optional.of("east")));
  }

  @Test
  void aDeploymentThatOneReplicaAddsIsSharedByAll() throws Exception {
    twoReplicas(
        10,
        builder -> builder.deployment("east", Deployment.of().withMaxConcurrent(0)).fairQueue(5));
    var first = b.acquireAsync(REQUEST, sized(1));

    a.applyLimits(
        a.limits().nextRevision().withDeployment("west", Deployment.of().withMaxConcurrent(1)));

    Permit permit = first.get(30, TimeUnit.SECONDS).orElseThrow();
    assertThat(a.acquire(REQUEST, sized(1).withTimeout(Duration.ZERO)))
        .isInstanceOf(Rejection.class);
    var second = a.acquireAsync(REQUEST, sized(1));
    permit.close();
    assertThat(Fleet.keep(second.get(30, TimeUnit.SECONDS).orElseThrow()).deployment())
        .contains("west");
  }

  @Test
  void bulkheadsOfOtherNamesOrPrefixesShareNothing() {
    twoReplicas(1, builder -> builder);
    take(a, 1);

    take(fleet.join(store, 1, builder -> builder.name(fleet.name + "} {")), 1);
    take(fleet.join(store.withKeyPrefix("staging"), 1, builder -> builder), 1);
    refusal(b, 1);
  }

  @Test
  void theBudgetAndItsReserveAreShared() {
    twoReplicas(10, builder -> builder.tokenBudget(1_000).highPriorityReserve(200));
    take(a, 700);

    assertThat(refusal(b, 101).reason()).isEqualTo(RejectReason.BUDGET_LIMIT);
    CallOptions high = sized(300).withPriority(Priority.HIGH);
    Fleet.keep(b.acquire(REQUEST, high).orElseThrow());
    fleet.awaitTotals(2, 1_000);
  }

  @Test
  void reportsAndAbandonedSlotsReachTheServer() {
    twoReplicas(2, builder -> builder.tokenBudget(1_000).admissionClass("c", ClassLimits.none()));
    Permit call = take(a, 800);

    call.reportProgress(TokenUsage.of(10, 700), 100, 0);
    fleet.awaitTotals(1, 100);
    assertThat(call.abandonBorrowedConcurrency()).isTrue();
    fleet.awaitTotals(0, 100);
    call.close();
    fleet.awaitTotals(0, 0);
  }

  @Test
  void aRefusedCallSpendsNothingHereOrThere() {
    twoReplicas(1, builder -> builder.tokenBudget(500).quota(daily(Quota.settled(), 1_000)));
    Permit held = take(a, 100);

    for (int i = 0; i < 20; i++) {
      refusal(b, 400);
    }

    assertThat(b.stats().counters().admitted()).isZero();
    assertThat(b.stats().inFlightTokens()).isZero();
    assertThat(b.stats().quota().orElseThrow().levels().getFirst().available()).isEqualTo(1_000);
    held.close();
    fleet.awaitTotals(0, 0);
    take(b, 500).close();
    take(b, 400).close();
    assertThat(refusal(b, 100).reason()).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theQuotaIsSharedAndSettledAgainstUsage(boolean windowed) {
    // Gemini's rule counts input in windows, with one part in a hundred as headroom.
    Quota quota = windowed ? daily(Quota.gemini(), 1_010) : daily(Quota.settled(), 1_000);
    twoReplicas(10, builder -> builder.quota(quota));
    Permit first = a.acquire(REQUEST, ofInput(900)).orElseThrow();

    var rejection = (Rejection) b.acquire(REQUEST, ofInput(600));
    assertThat(rejection.reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(rejection.constraint()).contains(Constraint.SHARED);
    assertThat(rejection.retryAfter().orElseThrow().toHours()).isBetween(2_399L, 2_400L);

    first.release(TokenUsage.of(400, 0));
    fleet.awaitTotals(0, 0);
    b.acquire(REQUEST, ofInput(600)).orElseThrow();
    assertThat(b.acquire(REQUEST, ofInput(5))).isInstanceOf(Rejection.class);
  }

  private static CallOptions ofInput(long tokens) {
    return CallOptions.defaults().withReservation(Reservation.of(tokens, 0));
  }

  @Test
  void anOverrunIsEverybodysDebt() {
    twoReplicas(10, builder -> builder.quota(daily(Quota.settled(), 1_000)));

    take(a, 100).release(TokenUsage.of(1_000, 100));
    Fleet.awaitTotals(a, 2, 0, 0);

    assertThat(refusal(b, 1).reason()).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void anOperatorClearsAbsurdDebtForAllReplicas() {
    twoReplicas(10, builder -> builder.quota(daily(Quota.settled(), 1_000)));
    take(a, 100).release(TokenUsage.of(9_000_000, 0));
    Fleet.awaitTotals(a, 2, 0, 0);
    refusal(b, 1);

    b.resetQuota();

    Eventually.holds("the reset", () -> a.acquire(REQUEST, sized(600)) instanceof Permit);
    take(b, 400);
    refusal(b, 1);
  }

  @Test
  void eachFurtherAttemptPaysTheSharedQuotaButTakesNoSlot() {
    twoReplicas(2, builder -> builder.quota(Quota.settled().limit(Meter.REQUESTS, 3, ofDays(9))));
    take(b, 1);
    Permit call = take(a, 1);

    a.acquire(REQUEST, sized(1).within(call)).orElseThrow().close();
    a.acquire(REQUEST, sized(1).within(call)).orElseThrow().close();
    var third = (Rejection) a.acquire(REQUEST, sized(1).within(call));

    assertThat(third.reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(third.constraint()).contains(Constraint.SHARED);
    call.close();
    fleet.awaitTotals(1, 0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aWaiterWakesWhenTheQuotaAllows(boolean windowed) {
    Quota preset = windowed ? Quota.gemini() : Quota.settled();
    twoReplicas(9, b -> b.fairQueue(9).quota(preset.limit(Meter.REQUESTS, 1, ofMillis(400))));
    long start = System.nanoTime();

    for (int i = 0; i < 4; i++) {
      take(i % 2 == 0 ? a : b, 1).close();
    }

    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(ofMillis(1_199));
  }

  @Test
  void aWaitThatIsSureToTimeOutIsRefusedAtOnce() {
    twoReplicas(9, builder -> builder.fairQueue(9).quota(daily(Quota.openAi(), 100)));
    take(a, 100);

    var rejection = (Rejection) b.acquire(REQUEST, sized(50).withTimeout(ofDays(1)));

    assertThat(rejection.reason()).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void aThrottledCallPausesEveryReplica() {
    twoReplicas(9, builder -> builder);

    take(a, 1).feedback(Feedback.throttled(ofSeconds(100)));
    Eventually.holds("the pause", () -> b.stats().quota().isPresent());

    assertThat(refusal(b, 1).retryAfter().orElseThrow()).isBetween(ofSeconds(60), ofSeconds(101));
    LlmBulkhead latecomer = fleet.join(store, 9, builder -> builder);
    assertThat(refusal(latecomer, 1).reason()).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void waitersAreWokenByMessageNotByTheHeartbeat() {
    twoReplicas(1, builder -> builder.maxQueue(1));
    Permit held = take(a, 1);
    long start = System.nanoTime();

    for (int i = 0; i < 60; i++) {
      CompletableFuture<Admission> waiter = queue(i % 2 == 0 ? b : a, sized(1));
      held.close();
      held = waiter.join().orElseThrow();
    }

    // Heartbeats, a second apart, would take a minute.
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(ofSeconds(25));
  }

  @Test
  void aBusyReplicaCannotTakeBackWhatAQuietOneWaitsFor() {
    twoReplicas(2, builder -> builder.fairQueue(50).tokenBudget(1_000));
    List<Permit> held = List.of(take(a, 500), take(a, 500));
    var backlog = new ArrayList<CompletableFuture<Admission>>();
    for (int i = 0; i < 20; i++) {
      backlog.add(queue(a, sized(100)));
    }
    CompletableFuture<Admission> quiet = queue(b, sized(1_000));

    held.forEach(Permit::close);

    Permit whole = quiet.join().orElseThrow();
    assertThat(backlog).noneMatch(CompletableFuture::isDone);
    whole.close();
    backlog.forEach(waiter -> waiter.join().orElseThrow().close());
    fleet.awaitTotals(0, 0);
  }

  @Test
  void roomIsKeptForAReplicaThatIsRefusedAgainWhileAnotherIsServed() {
    twoReplicas(4, builder -> builder.maxQueue(0));
    List<Permit> held = takeAll(a, 1);

    // The busy replica always takes its own slot straight back, until the server stops that.
    Eventually.holds(
        "the quiet replica's turn",
        () -> {
          if (b.acquire(REQUEST, sized(1)) instanceof Permit permit) {
            Fleet.keep(permit);
            return true;
          }
          held.removeFirst().close();
          held.addAll(takeAll(a, 1));
          return false;
        });

    fleet.awaitTotals(4, 0);
  }

  @Test
  void aWaiterThatGivesUpLeavesNothingSetAside() {
    twoReplicas(9, builder -> builder.fairQueue(9).tokenBudget(1_000));
    take(a, 500);

    var timedOut = (Rejection) b.acquire(REQUEST, sized(900).withTimeout(ofMillis(50)));

    assertThat(timedOut.reason()).isEqualTo(RejectReason.TIMEOUT);
    assertThat(a.acquire(REQUEST, sized(500).withTimeout(ofSeconds(20))))
        .isInstanceOf(Permit.class);
  }

  @Test
  void theDefaultQueueWaitsOnlyForASlot() {
    twoReplicas(2, builder -> builder.maxQueue(2).quota(daily(Quota.settled(), 1_000)));
    Permit first = take(a, 100);
    take(a, 100);
    assertThat(refusal(b, 900).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    CompletableFuture<Admission> waiter = queue(b, sized(700));

    first.release(TokenUsage.of(800, 100));

    assertThat(((Rejection) waiter.join()).reason()).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void underMixedLoadNothingPassesTheLimitsOrLeaks() throws Exception {
    UnaryOperator<BulkheadBuilder> settings = builder -> builder.tokenBudget(1_000);
    List<LlmBulkhead> replicas =
        List.of(
            fleet.join(store, 5, builder -> settings.apply(builder).fairQueue(20)),
            fleet.join(store, 5, builder -> settings.apply(builder).fairQueue(20)),
            fleet.join(store, 5, builder -> settings.apply(builder).maxQueue(20)));
    var slots = new AtomicInteger();
    var tokens = new AtomicLong();
    var served = new ArrayList<Future<Integer>>();

    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int thread = 0; thread < 24; thread++) {
        var random = new Random(thread);
        LlmBulkhead replica = replicas.get(thread % 3);
        served.add(threads.submit(() -> callAtRandom(replica, random, slots, tokens)));
      }
    }

    for (Future<Integer> calls : served) {
      assertThat(calls.get()).isPositive();
    }
    fleet.awaitTotals(0, 0);
    assertThat(replicas).allMatch(r -> r.stats().slotsInUse() + r.stats().pending() == 0);
  }

  private static int callAtRandom(
      LlmBulkhead replica, Random random, AtomicInteger slots, AtomicLong tokens)
      throws InterruptedException {
    int served = 0;
    for (int i = 0; i < 60 || served == 0; i++) {
      int size = 1 + random.nextInt(random.nextInt(8) == 0 ? 1_000 : 200);
      CallOptions options = sized(size).withTenant("tenant " + random.nextInt(3));
      CompletableFuture<Admission> call =
          replica.acquireAsync(
              REQUEST, random.nextInt(4) == 0 ? options.withTimeout(ofMillis(i % 3)) : options);
      if (!(random.nextInt(8) == 0 && call.cancel(false)) && call.join() instanceof Permit permit) {
        try (permit) {
          assertThat(slots.incrementAndGet()).isLessThanOrEqualTo(5);
          assertThat(tokens.addAndGet(size)).isLessThanOrEqualTo(1_000);
          Thread.sleep(random.nextInt(2));
          slots.decrementAndGet();
          tokens.addAndGet(-size);
          served++;
        }
      }
    }
    return served;
  }

  @Test
  void aClosedReplicaKeepsItsHoldsUntilTheyEndAndThenLeaves() throws InterruptedException {
    twoReplicas(2, builder -> builder);
    Permit running = take(a, 1);

    a.close();
    fleet.awaitTotals(1, 0);
    running.close();
    a.drain();

    assertThat(shared(a).state()).isEqualTo(SharedState.CLOSED);
    Fleet.awaitTotals(b, 1, 0, 0);
  }

  @Test
  void theOneKeyHasAVersionAHashTagAnExpiryAndNoUsersText() {
    twoReplicas(1, builder -> builder.name(fleet.name + " {x}").fairQueue(1));
    take(a, 1);
    var _ = queue(b, sized(1).withTenant("a secret tenant"));
    String key = "llm-bulkhead:v1:{" + fleet.name + "+%7Bx%7D}";

    assertThat(server.say("KEYS *" + fleet.name + "*")).containsOnlyOnce(fleet.name).contains(key);
    assertThat(server.say("TTL " + key)).containsPattern(":3[56]\\d\\d\r");
    assertThat(server.say("HGETALL " + key)).contains("revision").doesNotContain("secret");
  }
}
