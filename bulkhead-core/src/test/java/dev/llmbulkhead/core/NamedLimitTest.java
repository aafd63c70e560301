package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.test.Rejections;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.EnumSource.Mode;

/** However a wait ends, the refusal names the limit that held the call. */
class NamedLimitTest {
  private static final Duration BRIEF = Duration.ofMillis(100);
  private static final String NOT_OF_ONE_REPLICA =
      "SHARED_.*|USAGE_OUTAGE|IDENTICAL_CALL|LEARNED_SLOTS";

  private final SimulatedTime time = new SimulatedTime();
  private final ManualGate gate = new ManualGate();
  private final CallOptions acme = DEFAULTS.withTenant("acme");

  /** Returns a bulkhead in which one running call leaves {@code limit} no room for a second. */
  private LlmBulkhead filled(Limit limit, int queue) {
    var builder =
        Fixtures.builder(limit == Limit.SLOTS ? 1 : 9, time).fairQueue(queue).queueTimeout(BRIEF);
    builder.usageStore(UsageStore.inMemory());
    builder.prices(
        Prices.none()
            .with("test-model", Price.perMillion(new BigDecimal("1000"), new BigDecimal("1000"))));
    ClassLimits open = ClassLimits.none();
    Quota quota = Quota.settled().tokensPerMinute(200);
    SpendLimit spend = SpendLimit.perDay(new BigDecimal("0.2"));
    ClassLimits own =
        switch (limit) {
          case CLASS_SLOTS -> open.withSlotCeiling(1);
          case CLASS_TOKENS -> open.withTokenCeiling(200);
          case TENANT_SLOTS -> open.withTenantSlots(1);
          case TENANT_TOKENS -> open.withTenantTokens(200);
          case TENANT_QUOTA -> open.withTenantQuota(quota);
          case TENANT_SPEND -> open.withTenantSpend(spend);
          case CLASS_QUOTA -> open.withQuota(quota);
          case CLASS_SPEND -> open.withSpend(spend);
          default -> open;
        };
    builder
        .tokenBudget(limit == Limit.BUDGET ? 200 : 1_000)
        .admissionClass("own", own)
        .defaultClass("own");
    switch (limit) {
      case FLOOR_SLOTS -> builder.admissionClass("other", open.withSlotFloor(8));
      case FLOOR_TOKENS -> builder.admissionClass("other", open.withTokenFloor(800));
      case QUOTA -> builder.quota(quota);
      case TOTAL_QUOTA -> builder.allowances(Allowances.none().withQuota(quota));
      case TOTAL_SPEND -> builder.spend(spend);
      case DEPLOYMENT_SLOTS -> builder.deployment("east", Deployment.of().withMaxConcurrent(1));
      case DEPLOYMENT_QUOTA -> builder.deployment("east", Deployment.of(quota));
      default -> {}
    }
    LlmBulkhead bulkhead = builder.build();
    Permit first = keep(bulkhead.acquire(REQUEST, acme).orElseThrow());
    switch (limit) {
      case LEARNED_QUOTA -> first.feedback(Feedback.limit(Meter.TOKENS, 6_000, 0));
      case PROVIDER_PAUSE -> first.feedback(Feedback.throttled(SECOND));
      default -> {}
    }
    return bulkhead;
  }

  private CompletableFuture<Admission> ask(LlmBulkhead bulkhead, CallOptions options) {
    return keep(bulkhead.acquireAsync(REQUEST, options));
  }

  private Rejection afterTimeout(CompletableFuture<Admission> call) {
    time.advance(BRIEF);
    return rejection(call.resultNow());
  }

  @ParameterizedTest
  @EnumSource(
      mode = Mode.MATCH_NONE,
      names = {NOT_OF_ONE_REPLICA, "DEPLOYMENT_OUTAGE"})
  void aRefusalAtOnceNamesItAndLooksLikeTheTestKits(Limit limit) {
    Rejection real = rejection(filled(limit, 0).acquire(REQUEST, acme));
    Rejection made = Rejections.by(limit);

    assertThat(real.limit()).contains(limit).isEqualTo(made.limit());
    assertThat(real.reason()).isEqualTo(made.reason());
    assertThat(real.constraint()).isEqualTo(made.constraint());
    assertThat(real.shortfall().isPresent()).isEqualTo(made.shortfall().isPresent());
    assertThat(real.balance().map(had -> had.account().kind()))
        .isEqualTo(made.balance().map(had -> had.account().kind()));
  }

  @ParameterizedTest
  @EnumSource(
      mode = Mode.MATCH_NONE,
      names = {NOT_OF_ONE_REPLICA, "DEPLOYMENT_OUTAGE", "LEARNED_QUOTA", "PROVIDER_PAUSE"})
  void soDoesATimeout(Limit limit) {
    Rejection refused = afterTimeout(ask(filled(limit, 5), acme));

    assertThat(refused.reason()).isEqualTo(RejectReason.TIMEOUT);
    assertThat(refused.limit()).contains(limit);
    assertThat(refused.message()).contains("timed out, held by " + limit.description() + ": ");
  }

  @ParameterizedTest
  @EnumSource(
      mode = Mode.MATCH_NONE,
      names = {NOT_OF_ONE_REPLICA, "DEPLOYMENT_OUTAGE"})
  void soDoAFullQueueAndACallerWhoGivesUp(Limit limit) {
    LlmBulkhead bulkhead = filled(limit, 1);
    var refused = Fixtures.record(bulkhead, BulkheadEvent.Rejected.class);
    CallOptions patient = acme.withTimeout(Duration.ofHours(30));
    var waiter = ask(bulkhead, patient);
    var _ = ask(bulkhead, patient);
    waiter.cancel(false);
    time.runDue();

    assertThat(refused)
        .extracting(event -> event.rejection().reason())
        .containsExactly(RejectReason.QUEUE_LIMIT, RejectReason.ABORTED);
    assertThat(refused).allSatisfy(event -> assertThat(event.rejection().limit()).contains(limit));
  }

  @ParameterizedTest
  @EnumSource(
      mode = Mode.MATCH_NONE,
      names = {NOT_OF_ONE_REPLICA, "DEPLOYMENT_OUTAGE"})
  void aSwitchToObserveModeLetsItsWaitersGo(Limit limit) {
    LlmBulkhead bulkhead = filled(limit, 5);
    var waiter = ask(bulkhead, acme.withTimeout(Duration.ofHours(30)));
    assertThat(bulkhead.stats().pending()).isOne();

    bulkhead.setMode(dev.llmbulkhead.Mode.OBSERVE);
    time.runDue();

    Rejection overridden = waiter.resultNow().orElseThrow().bypassed().orElseThrow();
    assertThat(overridden.limit()).contains(limit);
    assertThat(overridden.reason()).isEqualTo(limit.reason());
    assertThat(bulkhead.stats().pending()).isZero();
  }

  @Test
  void aCallThatWouldFitIsHeldByWhatHoldsTheCallAhead() {
    LlmBulkhead bulkhead = filled(Limit.BUDGET, 5);
    var _ = ask(bulkhead, acme.withTimeout(SECOND));
    Rejection small = afterTimeout(ask(bulkhead, reserving(5, 5).withTenant("acme")));

    assertThat(small.limit()).contains(Limit.BUDGET);
    assertThat(small.message()).contains("150 of 200 tokens in use, behind a call that needs more");
  }

  @Test
  void itIsTheLimitOfTheEndOfTheWaitThatCounts() {
    LlmBulkhead bulkhead = filled(Limit.SLOTS, 5);
    var waiter = ask(bulkhead, acme);
    bulkhead.applyLimits(
        bulkhead.limits().nextRevision().withMaxConcurrent(5).withTokenBudget(200));

    assertThat(afterTimeout(waiter).limit()).contains(Limit.BUDGET);
  }

  @Test
  void aCloseBlamesNoLimit() {
    LlmBulkhead bulkhead = filled(Limit.SLOTS, 5);
    var waiter = ask(bulkhead, acme);
    bulkhead.close();

    assertThat(afterTimeout(waiter).limit()).isEmpty();
  }

  @Test
  void deploymentsThatAreAllOutAreToldFromFullOnes() {
    LlmBulkhead bulkhead =
        Fixtures.builder(9, time).deployment("east", Deployment.of()).fairQueue(5).build();
    while (!bulkhead.stats().deployments().get("east").out()) {
      try (Permit permit = bulkhead.acquire(REQUEST).orElseThrow()) {
        permit.feedback(Feedback.down());
      }
    }
    var waiter = ask(bulkhead, acme);
    var refused = Fixtures.record(bulkhead, BulkheadEvent.Rejected.class);
    waiter.cancel(false);
    time.runDue();

    assertThat(refused.getFirst().rejection().limit()).contains(Limit.DEPLOYMENT_OUTAGE);
  }

  @ParameterizedTest
  @EnumSource(mode = Mode.MATCH_ALL, names = "SHARED_.*")
  void aSharedLimitIsNamedForTheDeniedCallAndForThoseBehindIt(Limit limit) {
    LlmBulkhead bulkhead =
        Fixtures.builder(9, time)
            .name("shared")
            .tokenBudget(1_000)
            .fairQueue(2)
            .queueTimeout(BRIEF)
            .shareLimits(gate)
            .build();
    var denied = ask(bulkhead, acme);
    gate.deny(
        new Gate.Denial(
            limit == Limit.SHARED_SLOTS || limit == Limit.SHARED_OUTAGE,
            limit == Limit.SHARED_BUDGET,
            limit == Limit.SHARED_QUOTA ? Duration.ofMinutes(1) : Duration.ZERO,
            Duration.ZERO,
            limit == Limit.SHARED_OUTAGE));
    var behind = ask(bulkhead, acme.withTimeout(BRIEF.dividedBy(2)));
    Rejection noPlace = rejection(bulkhead.acquire(REQUEST, acme));

    assertThat(noPlace.reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    assertThat(noPlace.limit()).contains(limit);
    assertThat(afterTimeout(behind).limit()).contains(limit);
    assertThat(rejection(denied.resultNow()).limit()).contains(limit);
    assertIdle(bulkhead);
  }

  @Test
  void aFollowerThatTimesOutWasHeldByItsLeader() {
    LlmBulkhead bulkhead = Fixtures.builder(9, time).deduplicate().build();
    var reply = new CompletableFuture<String>();
    var leader = Fixtures.blocked(() -> bulkhead.run(REQUEST, _ -> reply.join()));
    var follower =
        Fixtures.blocked(() -> bulkhead.run(REQUEST, DEFAULTS.withTimeout(BRIEF), _ -> "own"));
    time.advance(BRIEF);

    assertThat(follower.rejection().limit()).contains(Limit.IDENTICAL_CALL);
    reply.complete("done");
    assertThat(leader.result()).isEqualTo("done");
  }
}
