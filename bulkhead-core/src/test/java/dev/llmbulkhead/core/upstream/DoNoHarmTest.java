package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Feedback.chargedBy;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Feedback.overloaded;
import static dev.llmbulkhead.quota.Feedback.refused;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A guess never refuses a call, and one call's trouble is its own. */
class DoNoHarmTest {
  private static final CallOptions SMALL = sized(500, 100).withUpstream("one");

  private final Rig rig = Rig.with(builder -> builder);
  private final Provider provider = new Provider(rig);

  private static Rig rigOf(boolean fair) {
    return Rig.with(builder -> fair ? builder.fairQueue(100).queueTimeout(ofSeconds(5)) : builder);
  }

  @ParameterizedTest
  @CsvSource({
    "0.01, 429, false",
    "0.01, 429, true",
    "0.05, 503, false",
    "0.05, 503, true",
    "0.2, 429, true"
  })
  void errorsThatComeWhateverTheLoadRefuseNextToNothing(double share, int status, boolean fair) {
    var flaky = new Provider(rigOf(fair));
    var random = new Random(1);
    Feedback error = status == 429 ? throttled() : overloaded();
    flaky.script = _ -> random.nextDouble() < share ? List.of(error) : List.of();

    flaky.load(SMALL, 10, 300);

    assertThat(flaky.refusals).hasSizeLessThanOrEqualTo(fair ? 30 : 0);
  }

  @Test
  void two429sInAQuietSpellHaveNoLastingEffect() {
    Rig configured = Rig.of(Quota.openAi().tokensPerMinute(2_000_000));
    var quiet = new Provider(configured);
    for (int i = 0; i < 2; i++) {
      quiet.answering(throttled()).call(SMALL);
      quiet.answering().load(SMALL, 0.05, 200);
    }
    quiet.settle();

    quiet.load(SMALL, 16, 60);

    assertThat(quiet.served).isEqualTo(960);
    assertThat(configured.stats().levels()).noneMatch(QuotaStats.Level::learned);
  }

  @Test
  void aCallAndItsRetryThatAreOverloadedLeaveAllSlotsOpen() {
    provider.answering(overloaded()).load(SMALL, 2, 1);
    rig.pass(240);
    provider.settle();

    IntStream.range(0, 40).forEach(_ -> provider.answering().call(SMALL));

    assertThat(provider.served).isEqualTo(40);
  }

  @Test
  void theRetryAfterOneBare429IsSent() {
    rig.hear(100, throttled());

    rig.admit(100, 0);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRequestThatIsAlwaysToldToWaitADayFailsAlone(boolean bySize) {
    CallOptions poisoned =
        bySize ? sized(90_000, 100).withUpstream("one") : SMALL.withTenant("odd");
    provider.script =
        call ->
            call.tenant().isPresent() || call.reservation().input() > 500
                ? List.of(throttled(Duration.ofDays(1)))
                : List.of();

    for (int round = 0; round < 20; round++) {
      provider.call(poisoned);
      provider.load(SMALL, 10, 31);
    }

    assertThat(provider.served).isEqualTo(20 * 310);
  }

  @ParameterizedTest
  @EnumSource(Feedback.Refused.Cause.class)
  void a429ThatWaitingCannotCureHoldsUpNobody(Feedback.Refused.Cause cause) {
    Rig configured = Rig.of(Quota.openAi().tokensPerMinute(10_000));
    for (int i = 0; i < 30; i++) {
      configured.hear(9000, limit(TOKENS, 10_000, 10_000), refused(cause));
      configured.pass(1);
    }

    configured.admit(9000, 0);
    assertThat(configured.stats().refused()).isEqualTo(30);
  }

  @Test
  void aLongOutageIsOnlyProbedAndItsEndIsSoonNoticed() {
    provider.answering(overloaded()).load(SMALL, 10, 9);
    assertThat(provider.refusals).isEmpty();
    provider.load(SMALL, 10, 6);
    provider.settle();

    provider.load(SMALL, 10, 300);
    assertThat(provider.sent).isBetween(20, 60);

    provider.answering().load(SMALL, 10, 30);
    provider.settle();
    provider.load(SMALL, 10, 10);
    assertThat(provider.served).isEqualTo(100);
  }

  @Test
  void aWaitOfSeventeenHoursIsPassedOnAndOnlyProbesAreSent() {
    Rig fair = Rig.with(builder -> builder.fairQueue(1000).queueTimeout(Duration.ofMinutes(10)));
    var closed = new Provider(fair).answering(throttled(Duration.ofHours(17)));

    closed.load(SMALL, 1, 600);

    assertThat(closed.sent).isBetween(15, 30);
    assertThat(closed.refusals)
        .hasSize(600 - closed.sent)
        .allSatisfy(
            no ->
                assertThat(no.retryAfter().orElseThrow())
                    .isBetween(Duration.ofHours(16), Duration.ofHours(17)));
    closed.answering().load(SMALL, 1, 35);
    assertThat(fair.stats().pause()).isZero();
  }

  @Test
  void aLoneRetryWaitsAStatedWaitOutInsteadOfProbing() {
    Rig fair = Rig.waitingAndLearning();
    fair.hear(100, throttled(ofSeconds(30)));

    var retry = fair.enqueue(sized(100, 0));
    fair.pass(29.9);
    assertThat(retry).isNotDone();
    fair.pass(0.1);
    assertThat(retry.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void onceAStatedWaitHasProvedFalseItTakesARunOfThemToPause() {
    provider.answering(throttled(ofSeconds(60))).load(SMALL, 1, 1);
    provider.answering().load(SMALL, 10, 20);

    provider.answering(throttled(ofSeconds(60))).load(SMALL, 10, 0.1);
    assertThat(rig.stats().pause()).isZero();
    provider.load(SMALL, 10, 1);
    assertThat(rig.stats().pause()).isPositive();
  }

  @Test
  void aShorterWaitForACallThatWasAlreadySentDoesNotCutALongerOne() {
    rig.admit(1, 1).release();
    Permit first = rig.ask(SMALL).orElseThrow();
    Permit second = rig.ask(SMALL).orElseThrow();
    first.release();

    first.feedback(throttled(ofSeconds(9)));
    second.feedback(throttled(ofSeconds(2)));

    assertThat(rig.stats().pause()).isEqualTo(ofSeconds(9));
  }

  @Test
  void aSpentDailyLimitYieldsToNewerFigures() {
    provider
        .answering(limit(REQUESTS, 200, 0).withPeriod(Duration.ofDays(1)), throttled())
        .load(SMALL, 1, 1);

    provider
        .answering(limit(REQUESTS, 10_000, 9_990).withReset(Duration.ofMillis(60)))
        .load(SMALL, 5, 10);
    provider.settle();
    provider.load(SMALL, 5, 60);

    assertThat(provider.served).isEqualTo(300);
  }

  @Test
  void oneSuccessThatSaysNothingIsLeftForADayIsProbed() {
    provider
        .answering(limit(REQUESTS, 10_000, 0).withReset(Duration.ofDays(1)))
        .load(SMALL, 0.4, 1);
    assertThat(((Rejection) rig.ask(SMALL)).retryAfter()).isPresent();

    provider.answering().load(SMALL, 5, 10);
    provider.settle();
    provider.load(SMALL, 5, 60);

    assertThat(provider.served).isEqualTo(300);
  }

  @Test
  void aDailyLimitThatIsReallySpentIsProbedAboutOnceAMinute() {
    provider
        .answering(limit(REQUESTS, 200, 0).withPeriod(Duration.ofDays(1)), throttled())
        .load(SMALL, 1, 300);
    provider.settle();

    provider.load(SMALL, 1, 600);

    assertThat(provider.sent).isBetween(8, 12);
  }

  @Test
  void aCallLargerThanAReportedLimitIsSentAndHoldsUpNobody() {
    CallOptions large = sized(300, 64_000).withUpstream("one");
    provider
        .answering(chargedBy(ChargingRule.OPENAI), limit(TOKENS, 38_000, 37_700))
        .load(large, 0.2, 10);
    provider.call(sized(50_000, 0).withUpstream("one"));
    provider.call(SMALL);

    assertThat(provider.served).isEqualTo(4);
  }

  @Test
  void aRequestWithNoCapIsNotChargedTheDefaultOneAgainstAReportedLimit() {
    Rig groq = Rig.with(builder -> builder.estimator((_, _) -> 4_200));
    LlmRequest uncapped = LlmRequest.builder().user("Hello").build();
    groq.bulkhead.run(
        uncapped,
        call -> {
          call.feedback(limit(TOKENS, 6_000, 1_800));
          return call;
        });
    groq.pass(60);

    assertThat(groq.bulkhead.acquire(uncapped)).isInstanceOf(Permit.class);
  }

  @Test
  void remaindersCorrectAChargingRuleThatWasOnlyGuessed() {
    provider.script = _ -> List.of(chargedBy(ChargingRule.OPENAI), limit(TOKENS, 540_000, 539_700));

    provider.load(sized(250, 32_000).withUpstream("one"), 10, 120);

    assertThat(provider.served).isEqualTo(1_200);
  }

  @Test
  void anAbsurdUsageFigureIsNotChargedAndAnyDebtIsBoundedAndCanBeCleared() {
    Rig configured = Rig.of(Quota.settled().tokensPerMinute(6_000));
    configured.admit(100, 0).release(TokenUsage.of(4_294_967_295L, 1));
    assertThat(configured.available(TOKENS)).isEqualTo(5_900);

    configured.admit(100, 0).release(TokenUsage.of(5_000_000, 1));
    assertThat(configured.available(TOKENS)).isEqualTo(-6_000);

    configured.bulkhead.resetQuota();
    configured.admit(6_000, 0);
  }

  @Test
  void resettingTheQuotaEndsAPauseAndServesItsWaiters() {
    Rig fair = Rig.waitingAndLearning();
    fair.hear(100, throttled(ofSeconds(30)));
    var waiter = fair.enqueue(sized(100, 0));

    fair.bulkhead.resetQuota();
    fair.time.runDue();

    assertThat(waiter.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void aCallThatIsTurnedAwayGetsItsTokensBackUnlessItRanAfterAll() {
    Rig configured = Rig.of(Quota.openAi().tokensPerMinute(10_000));
    configured.hear(4_000, overloaded());
    assertThat(configured.available(TOKENS)).isEqualTo(9_000);

    Permit retried = configured.admit(4_000, 100);
    retried.feedback(throttled());
    retried.release(TokenUsage.of(4_000, 50));
    assertThat(configured.available(TOKENS)).isEqualTo(5_000);
  }

  @Nested
  class ChecksByTheSecond {
    private static final Quota QUOTA = Quota.openAi().requestsPerMinute(500);

    @Test
    void callsThatCannotWaitAreAllSentUntilTheProviderShowsSuchACheck() {
      Rig strict = Rig.of(QUOTA);
      var checking = new Provider(strict);
      IntStream.range(0, 100).forEach(_ -> checking.call(SMALL));
      assertThat(checking.served).isEqualTo(100);
      strict.pass(30);

      for (int burst = 0; burst < 2; burst++) {
        checking.settle();
        checking.script = _ -> checking.sent < 8 ? List.of() : List.of(throttled());
        IntStream.range(0, 30).forEach(_ -> checking.call(SMALL));
      }

      assertThat(checking.sent).isEqualTo(7);
      assertThat(checking.refusals.getFirst().shortfall()).isPresent();
    }

    @Test
    void callsThatCanWaitAreSpreadButSentAtTheirTimeoutOrWhenTheQueueIsFull() {
      Rig fair = Rig.with(builder -> builder.quota(QUOTA).fairQueue(20).queueTimeout(ofSeconds(1)));
      var lenient = new Provider(fair);

      IntStream.range(0, 40).forEach(_ -> lenient.call(SMALL));
      assertThat(lenient.sent).isEqualTo(7 + 13);
      fair.pass(0.5);
      assertThat(lenient.sent).isEqualTo(7 + 13 + 4);
      fair.pass(0.5);
      assertThat(lenient.sent).isEqualTo(40);
    }

    @Test
    void aBurstThatTheUserChoseTakesThePlaceOfTheGuess() {
      Rig whole = Rig.waiting(QUOTA.burst(REQUESTS, 500));
      assertThat(IntStream.range(0, 500).mapToObj(_ -> whole.enqueue(SMALL)))
          .allMatch(CompletableFuture::isDone);

      Rig small = Rig.of(QUOTA.burst(REQUESTS, 1));
      small.admit(1, 1);
      small.refuse(1, 1);
    }
  }
}
