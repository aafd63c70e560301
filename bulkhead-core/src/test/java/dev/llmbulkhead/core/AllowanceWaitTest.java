package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Unit;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls that wait for an allowance. */
class AllowanceWaitTest extends AdmissionRig {
  private LlmBulkhead daily(int slots, int places) {
    return builder(slots).tenantQuota(tokensPerDay(1_000)).fairQueue(places).build();
  }

  @Test
  void holdsThatFillABudgetWithNothingSpentAreWaitedOutInOrder() {
    LlmBulkhead bulkhead = daily(10, 10);
    Permit first = permit(ask(bulkhead, ACME, 10, 790));
    var large = ask(bulkhead, ACME, 10, 790);
    var small = ask(bulkhead, ACME, 10, 10);
    assertThat(List.of(large, small)).noneMatch(CompletableFuture::isDone);
    assertThat(bulkhead.stats().pending()).isEqualTo(2);
    assertThat(bulkhead.stats().slotsInUse()).isOne();

    first.release(TokenUsage.of(10, 5));

    permit(large).release(TokenUsage.of(10, 5));
    permit(small).release(TokenUsage.of(10, 5));
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("955");
    assertIdle(bulkhead);
  }

  @Test
  void aWaiterIsRefusedOnceTheHoldsHaveBeenSpent() {
    LlmBulkhead bulkhead = daily(10, 10);
    Permit first = permit(ask(bulkhead, ACME, 10, 790));
    var large = ask(bulkhead, ACME, 10, 790);
    var small = ask(bulkhead, ACME, 10, 10);

    first.release(TokenUsage.of(10, 700));

    assertThat(refusal(large).retryAfter()).contains(ofDays(1));
    permit(small);
  }

  @Test
  void withNoFairQueueHoldsRefuseAtOnce() {
    LlmBulkhead bulkhead = builder(10).tenantQuota(tokensPerDay(1_000)).maxQueue(10).build();
    permit(ask(bulkhead, ACME, 10, 790));

    Rejection refusal = refusal(ask(bulkhead, ACME, 10, 790));

    assertThat(refusal.balance().orElseThrow().held()).isEqualTo("800");
    assertThat(refusal.retryAfter()).isEmpty();
    assertThat(refusal.neverFits()).isFalse();
  }

  @Test
  @Tag("slow")
  void aShortLimitIsWaitedForAndALongOneOnlyWithinATimeout() {
    LlmBulkhead bulkhead = daily(10, 10);
    change(() -> bulkhead.usage().setQuota("brisk", Quota.settled().requestsPerMinute(1)));
    use(bulkhead, ACME, 1_000);
    use(bulkhead, tenant("brisk"), 1);

    refusal(ask(bulkhead, ACME, 1, 0));
    refusal(ask(bulkhead, tenant("brisk").withTimeout(ofSeconds(59)), 1, 0));
    var patient = ask(bulkhead, ACME.withTimeout(ofHours(25)), 1, 0);
    var brisk = ask(bulkhead, tenant("brisk"), 1, 0);
    time.advance(ofMillis(59_999));
    assertThat(brisk).isNotDone();
    time.advance(ofMillis(1));
    permit(brisk);
    time.advance(ofDays(1).minusMinutes(1));
    permit(patient);
  }

  @Test
  void aTenantAtItsLimitTakesNeitherSlotsNorPlacesFromOthers() {
    LlmBulkhead bulkhead = daily(2, 4);
    permit(ask(bulkhead, ACME, 1_000, 0));
    var flood = Stream.generate(() -> ask(bulkhead, ACME, 10, 0)).limit(5).toList();
    assertThat(refusal(flood.get(4)).reason()).isEqualTo(RejectReason.QUEUE_LIMIT);

    Permit other = permit(ask(bulkhead, tenant("b"), 10, 0));
    var queued = ask(bulkhead, tenant("c"), 10, 0);

    assertThat(refusal(flood.get(3)).reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    other.close();
    permit(queued);
    assertThat(flood.subList(0, 3)).noneMatch(CompletableFuture::isDone);
  }

  @Test
  void aFloodInTheQueueDoesNotPushOutOneWhoWaitsForItsAllowance() {
    LlmBulkhead bulkhead = daily(2, 3);
    permit(ask(bulkhead, ACME, 1_000, 0));
    var waiting = ask(bulkhead, ACME, 10, 0);

    var flood = Stream.generate(() -> ask(bulkhead, tenant("b"), 10, 0)).limit(4).toList();

    assertThat(refusal(flood.get(3)).reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    assertThat(waiting).isNotDone();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSpentTenantIsRefusedWithoutWaitingForASlotFirst(boolean fair) {
    BulkheadBuilder builder = builder(1).tenantQuota(tokensPerDay(1_000));
    LlmBulkhead bulkhead = (fair ? builder.fairQueue(5) : builder.maxQueue(5)).build();
    use(bulkhead, ACME, 1_000);
    permit(ask(bulkhead, tenant("b"), 10, 0));

    assertThat(refusal(ask(bulkhead, ACME, 10, 0)).constraint()).contains(Constraint.TENANT);
    assertThat(bulkhead.stats().pending()).isZero();
  }

  @Test
  void tenantsShareTheirClasssQuotaEqually() {
    LlmBulkhead bulkhead =
        builder(100)
            .admissionClass(
                "free", ClassLimits.none().withQuota(Quota.settled().tokensPerMinute(600)))
            .fairQueue(1_000)
            .build();
    use(bulkhead, tenant("first"), 600);
    var served = new HashMap<String, Long>();
    for (var flow : Map.of("flood", 100L, "steady", 20L).entrySet()) {
      for (int i = 0; i < 200; i++) {
        var _ =
            ask(bulkhead, tenant(flow.getKey()), flow.getValue(), 0)
                .thenAccept(
                    admission -> {
                      served.merge(flow.getKey(), flow.getValue(), Long::sum);
                      ((Permit) admission).close();
                    });
      }
    }

    time.advance(ofMinutes(10));

    assertThat(served.get("steady")).isBetween(2_700L, 3_100L);
    assertThat(served.get("flood")).isBetween(2_700L, 3_100L);
  }

  @Test
  void aWaitEndsWithItsTimeoutACancelOrAClose() {
    LlmBulkhead bulkhead = daily(10, 10);
    Permit running = permit(ask(bulkhead, ACME, 900, 0));
    var timed = ask(bulkhead, ACME.withTimeout(ofSeconds(3)), 500, 0);
    var cancelled = ask(bulkhead, ACME, 500, 0);
    var small = ask(bulkhead, ACME, 50, 0);
    var closed = ask(bulkhead, ACME, 500, 0);

    time.advance(ofSeconds(3));
    assertThat(refusal(timed).reason()).isEqualTo(RejectReason.TIMEOUT);
    assertThat(refusal(timed).message())
        .contains("timed out, held by the tenant's quota: its tenant's limit of 1000 tokens");
    cancelled.cancel(true);
    permit(small).close();
    bulkhead.close();

    assertThat(refusal(closed).reason()).isEqualTo(RejectReason.SHUTDOWN);
    running.close();
    assertThat(balance(bulkhead, "acme").held()).isZero();
    assertIdle(bulkhead);
  }

  @Test
  void aGrantOrAHigherLimitLetsAWaiterGoAtOnce() {
    LlmBulkhead bulkhead = daily(10, 10);
    permit(ask(bulkhead, ACME, 1_000, 0));
    var first = ask(bulkhead, ACME, 100, 0);
    var second = ask(bulkhead, ACME, 100, 0);

    change(() -> bulkhead.usage().grant(Account.tenant("acme"), Unit.TOKENS, money("100")));
    permit(first);
    assertThat(second).isNotDone();
    bulkhead.applyLimits(
        bulkhead
            .limits()
            .nextRevision()
            .withAllowances(Allowances.none().withTenantQuota(tokensPerDay(1_100))));
    permit(second);
  }

  @Test
  void anotherBulkheadsRefundIsNoticedWithinASecond() {
    LlmBulkhead chat = daily(10, 10);
    LlmBulkhead twin = daily(10, 10);
    Permit running = permit(ask(twin, ACME, 10, 990));
    var waiting = ask(chat, ACME, 100, 0);
    time.advance(ofMinutes(1));

    running.release(TokenUsage.of(10, 0));
    time.advance(ofSeconds(1));

    permit(waiting);
  }

  @Test
  void aNestedCallNeitherWaitsForItsCallersHoldNorBehindThoseWhoDo() {
    LlmBulkhead chat = daily(10, 10);
    LlmBulkhead tools = daily(10, 10);

    var holding = new CompletableFuture<Void>();
    var othersWait = new CompletableFuture<Void>();
    var caller =
        Fixtures.start(
            () ->
                chat.run(
                    REQUEST,
                    needing(ACME, 900, 0),
                    _ -> {
                      holding.complete(null);
                      othersWait.join();
                      return List.of(
                          tools.acquire(REQUEST, needing(ACME, 500, 0)),
                          chat.acquire(REQUEST, needing(ACME, 500, 0)),
                          tools.acquire(REQUEST, needing(ACME, 50, 0)));
                    }));

    query(holding::join);
    var waiting = ask(tools, ACME, 500, 0);
    assertThat(waiting).isNotDone();

    othersWait.complete(null);

    List<Admission> nested = query(caller::result);
    assertThat(nested.subList(0, 2))
        .allMatch(admission -> Fixtures.rejection(admission).balance().isPresent());
    assertThat(nested.get(2)).isInstanceOf(Permit.class);
  }

  @Test
  void aWaitForHoldsThatNeverChangeEnds() {
    LlmBulkhead bulkhead = daily(10, 10);
    permit(ask(bulkhead, ACME, 900, 0));
    var waiting = List.of(ask(bulkhead, ACME, 500, 0), ask(bulkhead, ACME, 500, 0));

    time.advance(ofSeconds(599));
    assertThat(waiting).noneMatch(CompletableFuture::isDone);
    time.advance(ofSeconds(3));

    assertThat(waiting).allMatch(each -> refusal(each).balance().isPresent());
  }

  @Test
  void aWaitingAttemptHoldsUpNoOtherTenant() {
    LlmBulkhead bulkhead =
        builder(2).tenantQuota(Quota.settled().requestsPerMinute(1)).fairQueue(10).build();
    Permit call = permit(ask(bulkhead, ACME, 10, 0));
    permit(ask(bulkhead, ACME.within(call), 10, 0)).close();
    var newcomer = ask(bulkhead, ACME, 10, 0);
    var retry = ask(bulkhead, ACME.within(call), 10, 0);

    permit(ask(bulkhead, tenant("b"), 10, 0));
    time.advance(ofMinutes(1));

    permit(retry);
    assertThat(newcomer).isNotDone();
  }

  @Test
  void aBatchWaitsForHolds() {
    LlmBulkhead bulkhead = builder(10).tenantQuota(tokensPerDay(400)).build();
    var done = new AtomicInteger();

    var batch =
        Fixtures.start(
            () ->
                bulkhead
                    .batch(IntStream.range(0, 100).boxed().toList(), _ -> REQUEST)
                    .options(ACME)
                    .run(
                        (_, call) -> {
                          call.reportUsage(TokenUsage.of(1, 1));
                          return done.incrementAndGet();
                        }));
    Fixtures.await(
        () -> {
          time.advance(ofMillis(1));
          return batch.isDone();
        });

    assertThat(done).hasValue(100);
    assertThat(balance(bulkhead, "acme").used()).isEqualTo("200");
  }

  @Test
  void aGatesDenialGivesTheHoldBack() {
    var gate = new ManualGate();
    LlmBulkhead bulkhead =
        builder(10).name("chat").shareLimits(gate).tenantQuota(tokensPerDay(1_000)).build();
    var denied = ask(bulkhead, ACME, 600, 0);
    assertThat(balance(bulkhead, "acme").held()).as("asked together").isEqualTo("600");

    gate.deny(new Gate.Denial(true, false, Duration.ZERO, Duration.ZERO, false));

    assertThat(refusal(denied).constraint()).contains(Constraint.SHARED);
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("1000");
  }
}
