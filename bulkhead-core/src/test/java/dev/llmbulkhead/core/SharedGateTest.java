package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.ManualGate.NO_SLOT;
import static dev.llmbulkhead.core.ManualGate.NO_TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What becomes of a provisional grant. */
class SharedGateTest {
  private final SimulatedTime time = new SimulatedTime();
  private final ManualGate gate = new ManualGate();
  private LlmBulkhead bulkhead;

  private BulkheadBuilder builder() {
    return Fixtures.builder(10, time)
        .name("shared")
        .tokenBudget(1_000)
        .quota(Quota.settled().tokensPerDay(5_000))
        .shareLimits(gate);
  }

  private CompletableFuture<Admission> ask(long tokens) {
    return ask(reserving(tokens, 0));
  }

  private CompletableFuture<Admission> ask(CallOptions options) {
    return bulkhead.acquireAsync(REQUEST, options);
  }

  private Admission verdict(CompletableFuture<Admission> call) {
    time.runDue();
    assertThat(call).isDone();
    return call.join();
  }

  private Permit admit(CallOptions options) {
    var call = ask(options);
    gate.grant();
    return verdict(call).orElseThrow();
  }

  private void assertNothingSpent() {
    assertIdle(bulkhead);
    assertThat(bulkhead.stats().quota().orElseThrow().levels().getFirst().available())
        .isEqualTo(5_000);
    assertThat(List.of(gate.slots, gate.tokens)).containsOnly(0L);
    assertThat(gate.spent).isEqualTo(QuotaCost.NONE);
  }

  @Test
  void aCallIsCountedAndAnnouncedOnlyOnceItIsConfirmed() throws InterruptedException {
    bulkhead = builder().build();
    var admitted = record(bulkhead, BulkheadEvent.Admitted.class);
    var call = ask(100);
    time.advance(SECOND);

    assertThat(bulkhead.stats().counters().admitted()).isZero();
    assertThat(bulkhead.drain(Duration.ZERO).drained()).isFalse();
    gate.grant();

    assertThat(verdict(call)).isInstanceOf(Permit.class);
    assertThat(admitted).singleElement().returns(SECOND, BulkheadEvent.Admitted::deciding);
    assertThat(admitted.getFirst().queued()).isZero();
  }

  @Test
  void aDenialOrAFailureSpendsNothing() {
    bulkhead = builder().admissionClass("only", ClassLimits.none().withTenantSlots(2)).build();
    var denied = ask(100);
    var failed = ask(100);

    gate.deny(NO_TOKENS);
    gate.fail();

    assertThat(rejection(verdict(denied)).reason()).isEqualTo(RejectReason.BUDGET_LIMIT);
    assertThat(rejection(verdict(denied)).constraint()).contains(Constraint.SHARED);
    assertThat(rejection(verdict(failed)).constraint()).contains(Constraint.SHARED_OUTAGE);
    assertNothingSpent();
  }

  @Test
  void observeModeRunsADeniedCall() {
    bulkhead = builder().mode(Mode.OBSERVE).build();
    var call = ask(100);

    gate.deny(NO_SLOT);

    try (Permit permit = verdict(call).orElseThrow()) {
      assertThat(permit.bypassed().flatMap(Rejection::constraint)).contains(Constraint.SHARED);
    }
    assertThat(bulkhead.stats().bypasses().afterWait()).isZero();
    assertNothingSpent();
  }

  @Test
  void aGrantThatComesAfterAnInterruptACancelOrACloseIsGivenBack() {
    bulkhead = builder().build();
    var interrupted = blocked(() -> bulkhead.acquire(REQUEST, reserving(100, 0)));
    interrupted.interrupt();
    assertThat(interrupted.rejection().reason()).isEqualTo(RejectReason.ABORTED);
    ask(100).cancel(false);
    var atClose = ask(100);
    bulkhead.close();
    assertThat(rejection(verdict(atClose)).reason()).isEqualTo(RejectReason.SHUTDOWN);

    for (int i = 0; i < 3; i++) {
      gate.grant();
    }

    assertNothingSpent();
    assertThat(gate.closed).isTrue();
  }

  @Test
  void aConfirmedCallThatNobodyCollectsIsRefunded() {
    bulkhead = builder().build();
    var call = ask(100);
    gate.grant();

    call.cancel(false);
    time.runDue();

    assertNothingSpent();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void deniedCallsKeepTheirOrderAndAskAgainOneAtATime(boolean fair) {
    bulkhead = (fair ? builder().fairQueue(4) : builder().maxQueue(4)).build();
    var calls = List.of(ask(1), ask(2), ask(3));
    gate.deny(NO_SLOT);
    var late = ask(4);
    gate.deny(NO_SLOT);
    gate.deny(NO_SLOT);
    assertThat(gate.asking()).isEmpty();

    gate.listener.mayRetry();
    assertThat(gate.asking()).containsExactly(1L);
    assertThat(rejection(verdict(ask(5))).reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    gate.deny(NO_SLOT);
    gate.listener.mayRetry();
    gate.grant();
    assertThat(gate.asking()).containsExactly(2L, 3L);
    gate.grant();
    gate.grant();
    gate.grant();

    calls.forEach(call -> verdict(call).orElseThrow().close());
    verdict(late).orElseThrow().close();
    assertIdle(bulkhead);
  }

  @Test
  void aCallToRetryThatOvertakesTheDenialIsNotLost() {
    bulkhead = builder().maxQueue(1).build();
    var _ = ask(1);

    gate.listener.mayRetry();
    gate.deny(NO_SLOT);

    assertThat(gate.asking()).containsExactly(1L);
  }

  @Test
  void onlyAsManyWaitAsTheQueueHasPlaces() {
    bulkhead = builder().maxQueue(1).build();
    var first = ask(1);
    var second = ask(2);

    gate.deny(NO_SLOT);
    gate.deny(NO_SLOT);

    assertThat(rejection(verdict(second)).reason()).isEqualTo(RejectReason.QUEUE_LIMIT);
    assertThat(first).isNotDone();
  }

  @Test
  void theTimeoutBoundsTheWaitButNotTheFirstRoundTrip() {
    bulkhead = builder().fairQueue(1).queueTimeout(SECOND).build();
    var call = ask(1);
    time.advance(SECOND.multipliedBy(5));
    gate.deny(NO_TOKENS);
    gate.listener.mayRetry();

    time.advance(SECOND);
    gate.deny(NO_TOKENS);

    assertThat(rejection(verdict(call)).reason()).isEqualTo(RejectReason.TIMEOUT);
    assertThat(gate.stops).isPositive();
    assertNothingSpent();
  }

  @Test
  void theFairOrderHoldsWhileTheGateIsTheBottleneck() {
    bulkhead = builder().fairQueue(9).build();
    var _ = ask(reserving(100, 0).withTenant("busy"));
    gate.deny(NO_SLOT);
    var _ = ask(reserving(101, 0).withTenant("busy"));
    var _ = ask(reserving(102, 0).withTenant("busy"));
    var _ = ask(reserving(7, 0).withTenant("quiet"));

    gate.listener.mayRetry();
    gate.grant();

    assertThat(gate.asking()).containsExactly(7L, 101L);
  }

  @Test
  void highPriorityMayAskForTheReserveWhileAnotherClassWaits() {
    bulkhead =
        builder()
            .fairQueue(9)
            .highPriorityReserve(200)
            .admissionClass("jobs", ClassLimits.none())
            .admissionClass("chat", ClassLimits.none())
            .build();
    var _ = ask(100);
    gate.deny(NO_TOKENS);

    var _ = ask(reserving(7, 0).withClass("chat").withPriority(Priority.HIGH));

    assertThat(gate.asking()).containsExactly(7L);
  }

  @Test
  void aBatchWaitsForTokensWithoutAQueue() {
    bulkhead = builder().build();
    var batch = blocked(() -> bulkhead.batch(List.of(1), _ -> REQUEST).run((item, _) -> item));

    gate.deny(NO_TOKENS);
    gate.listener.mayRetry();
    gate.grant();

    assertThat(batch.result()).containsExactly(1);
    await(() -> gate.slots == 0);
  }

  @Test
  void followersShareOneQuestionAndNoQueueTimeoutRunsAtTheGate() {
    bulkhead = builder().deduplicate().queueTimeout(Duration.ZERO).build();
    var leader = blocked(() -> bulkhead.run(REQUEST, _ -> "answer"));
    var follower = blocked(() -> bulkhead.run(REQUEST, _ -> "another"));

    assertThat(gate.asking()).hasSize(1);
    gate.grant();

    assertThat(List.of(leader.result(), follower.result())).containsOnly("answer");
  }

  @Test
  void theFirstAttemptSettlesItsCallsChargeAndALaterOnePaysItsOwn() {
    bulkhead = builder().build();
    Permit call = admit(reserving(100, 400));

    verdict(ask(reserving(100, 400).within(call))).orElseThrow().release(TokenUsage.of(100, 1));
    assertThat(gate.spent).isEqualTo(new QuotaCost(1, 101, 100, 1));
    admit(reserving(100, 400).within(call)).release(TokenUsage.of(100, 2));
    assertThat(List.of(gate.slots, gate.tokens)).containsExactly(1L, 500L);
    call.close();

    assertThat(gate.spent).isEqualTo(new QuotaCost(2, 203, 200, 3));
    assertThat(List.of(gate.slots, gate.tokens)).containsOnly(0L);
  }

  @Test
  void theStoreHearsOfCacheReadsWhenTheyAreStatedAndIsAskedOnlyForTheRestNextTime() {
    bulkhead = builder().quota(Quota.anthropic().inputTokensPerMinute(100_000)).build();
    LlmRequest request = LlmRequest.builder().user("page ".repeat(1_000)).build();
    Supplier<Permit> call =
        () -> {
          var future = Fixtures.keep(bulkhead.acquireAsync(request, reserving(100, 1)));
          time.runDue();
          gate.grant();
          return verdict(future).orElseThrow();
        };

    Permit first = call.get();
    assertThat(gate.spent.inputTokens()).isEqualTo(100);
    first.reportUsage(TokenUsage.of(100, 1).withCache(99, 0));
    assertThat(gate.spent.inputTokens()).isEqualTo(1);
    first.close();
    call.get().close();

    assertThat(gate.spent.inputTokens()).isBetween(1L, 5L);
  }

  static List<Quota> presets() {
    return List.of(
        Quota.settled(),
        Quota.openAi(),
        Quota.azure(),
        Quota.anthropic(),
        Quota.gemini(),
        Quota.bedrock().outputWeight(5));
  }

  @ParameterizedTest
  @MethodSource("presets")
  void theStoreIsChargedWhatTheLedgerIs(Quota preset) {
    Quota quota = preset;
    for (Meter meter : Meter.values()) {
      quota = quota.limit(meter, 10_000_000, Duration.ofDays(1));
    }
    bulkhead = builder().tokenBudget(100_000).quota(quota).build();
    List<QuotaStats.Level> before = bulkhead.stats().quota().orElseThrow().levels();
    var random = new Random(7);

    for (int i = 0; i < 200; i++) {
      var request = random.nextBoolean() ? REQUEST : LlmRequest.builder().user("no cap").build();
      var call = keep(bulkhead.acquireAsync(request, CallOptions.defaults()));
      gate.grant();
      Permit permit = verdict(call).orElseThrow();
      var usage = TokenUsage.of(50 + random.nextInt(100), random.nextInt(300));
      switch (random.nextInt(3)) {
        case 0 -> permit.release(usage.withCache(random.nextInt(50), 0));
        case 1 -> permit.reportUsage(usage);
        default -> {}
      }
      permit.close();
    }

    QuotaStats after = bulkhead.stats().quota().orElseThrow();
    for (QuotaStats.Level full : before) {
      Meter meter = full.rate().meter();
      assertThat(gate.spent.on(meter))
          .as("%s", meter)
          .isEqualTo(full.available() - after.level(meter).orElseThrow().available());
    }
  }

  @Test
  void tokensThatTheProviderNeverCountedComeBackOnce() {
    bulkhead = builder().build();
    Permit call = admit(reserving(100, 400));

    call.feedback(Feedback.refused(Feedback.Refused.Cause.TOO_LARGE));
    call.release(TokenUsage.of(100, 0));

    assertThat(gate.spent).isEqualTo(new QuotaCost(1, 0, 0, 0));
  }

  @Test
  void aQuotaDenialCarriesTheStoresRetryTime() {
    bulkhead = builder().build();
    var call = ask(1);

    gate.deny(new Gate.Denial(true, false, SECOND, Duration.ZERO, false));

    assertThat(rejection(verdict(call)).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(rejection(verdict(call)).retryAfter()).contains(SECOND);
  }

  @Test
  void theStoreGetsBucketsAndWindowsAsTheLedgerKeepsThem() {
    builder().quota(Quota.openAi().tokensPerMinute(1_000)).build();
    Duration minute = Duration.ofMinutes(1);
    assertThat(gate.terms.allowances())
        .containsExactly(
            new Allowance("TOKENS/PT1M/0", Meter.TOKENS, 900, 1_000, minute, false, false));

    builder().quota(Quota.azure().tokensPerMinute(1_000)).build();
    Allowance window = gate.terms.allowances().getFirst();
    assertThat(window.windowed()).isTrue();
    assertThat(window.capacity()).isBetween(950L, 1_000L);
    assertThat(window.span()).isBetween(minute, minute.plusSeconds(2));
  }
}
