package dev.llmbulkhead.simulator.quota;

import static dev.llmbulkhead.simulator.quota.Limit.INPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.OUTPUT_TOKENS;
import static dev.llmbulkhead.simulator.quota.Limit.REQUESTS;
import static dev.llmbulkhead.simulator.quota.Limit.REQUESTS_PER_DAY;
import static dev.llmbulkhead.simulator.quota.Limit.TOKENS;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.quota.Verdict.Accepted;
import dev.llmbulkhead.simulator.quota.Verdict.Refused;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class QuotaJudgeTest {
  /** Estimated at 1,000 tokens, really 800, with a cap of 2,000. */
  private static final Demand CALL = Demand.of(3988, 800, 2000);

  private final SimulatedTime time = new SimulatedTime();

  private QuotaJudge.Builder judge(QuotaRule rule) {
    return QuotaJudge.builder(rule).time(time).startDate(Instant.parse("2026-03-01T12:00:00Z"));
  }

  private static Accepted accepted(QuotaJudge judge, Demand demand) {
    return (Accepted) judge.arrive(demand);
  }

  private static Refused refused(QuotaJudge judge, Demand demand) {
    return (Refused) judge.arrive(demand);
  }

  @ParameterizedTest
  @EnumSource(names = {"ANTHROPIC", "BEDROCK"})
  void aCachedPromptMayBeChargedWholeUntilItsFirstToken(QuotaRule rule) {
    Limit input = rule == QuotaRule.ANTHROPIC ? INPUT_TOKENS : TOKENS;
    var cached = new Demand(3988, 1000, 900, 1);
    var lenient = judge(rule).limit(input, 1500).build();
    var strict = judge(rule).limit(input, 1500).wholePromptFirst().build();
    long uncached = accepted(lenient, cached).charged(input);
    var call = accepted(strict, cached);

    assertThat(call.charged(input)).isEqualTo(uncached + 900);
    assertThat(lenient.untilRoomFor(cached)).isZero();
    assertThat(strict.untilRoomFor(cached))
        .isPositive()
        .isEqualTo(refused(strict, cached).retryAfter());
    call.produce(1);
    assertThat(call.charged(input)).isEqualTo(uncached);
    assertThat(strict.untilRoomFor(cached)).isZero();
  }

  @Test
  void openAiTakesTheLargerOfCapAndEstimateAndNeverRefunds() {
    var judge = judge(QuotaRule.OPENAI).limit(TOKENS, 3000).limit(REQUESTS, 600).build();
    var call = accepted(judge, CALL);
    call.produce(10);
    call.finish();

    assertThat(call.headers())
        .containsEntry("x-ratelimit-limit-tokens", "3000")
        .containsEntry("x-ratelimit-remaining-tokens", "1000")
        .containsEntry("x-ratelimit-reset-tokens", "40s")
        .containsEntry("x-ratelimit-reset-requests", "100ms");
    assertThat(accepted(judge, Demand.of(3988, 800, 5)).headers())
        .containsEntry("x-ratelimit-reset-tokens", "1m0s");
    var no = refused(judge, CALL);
    assertThat(no.body()).contains("rate_limit_exceeded", "Used 3000, Requested 2000", "in 40s.");
    assertThat(no.headers()).containsEntry("x-ratelimit-remaining-requests", "597");
    time.advance(no.retryAfter());
    assertThat(judge.arrive(CALL)).isInstanceOf(Accepted.class);
  }

  @Test
  void openAiSaysWhenACallCanNeverFit() {
    var no = refused(judge(QuotaRule.OPENAI).limit(TOKENS, 1999).build(), CALL);
    assertThat(no.tooLarge()).isTrue();
    assertThat(no.body()).contains("\"message\":\"Request too large");
  }

  @Test
  void requestsMayBeEnforcedPerSecond() {
    var judge = judge(QuotaRule.OPENAI).limit(REQUESTS, 60).requestsPerSecond().build();
    assertThat(accepted(judge, CALL).headers())
        .containsEntry("x-ratelimit-remaining-requests", "59");
    assertThat(refused(judge, CALL).retryAfter()).isEqualTo(ofSeconds(1));
  }

  @Test
  void azureClearsTokensOnlyWhenTheWindowEnds() {
    var judge = judge(QuotaRule.AZURE).limit(TOKENS, 5000).windowOffset(ofSeconds(15)).build();
    assertThat(accepted(judge, CALL).charged(TOKENS)).isEqualTo(3000);
    time.advance(ofMillis(44_500));
    assertThat(refused(judge, CALL).headers())
        .containsEntry("retry-after-ms", "500")
        .containsEntry("retry-after", "1")
        .containsEntry("x-ratelimit-remaining-tokens", "2000")
        .containsEntry("x-ratelimit-renewalperiod-tokens", "60");
    time.advance(ofMillis(500));
    assertThat(judge.arrive(CALL)).isInstanceOf(Accepted.class);
  }

  @Test
  void azureChecksRequestsOverTenSeconds() {
    var judge = judge(QuotaRule.AZURE).limit(REQUESTS, 12).build();
    accepted(judge, CALL);
    accepted(judge, CALL);
    assertThat(refused(judge, CALL).retryAfter()).isEqualTo(ofSeconds(10));
  }

  @Test
  void anthropicCorrectsInputAndMetersOutputAsItIsProduced() {
    var judge =
        judge(QuotaRule.ANTHROPIC).limit(INPUT_TOKENS, 6000).limit(OUTPUT_TOKENS, 600).build();
    var call = accepted(judge, new Demand(3988, 800, 300, 2000));
    assertThat(call.charged(INPUT_TOKENS)).isEqualTo(700);
    assertThat(call.headers())
        .containsEntry("anthropic-ratelimit-input-tokens-remaining", "5000")
        .containsEntry("anthropic-ratelimit-input-tokens-reset", "2026-03-01T12:00:07Z")
        .containsEntry("anthropic-ratelimit-tokens-limit", "6600");

    call.produce(625);
    var no = refused(judge, CALL);
    assertThat(no.limit()).isEqualTo(OUTPUT_TOKENS);
    assertThat(no.headers()).containsEntry("retry-after", "3");
    assertThat(no.body()).contains("rate_limit_error");

    call.finish();
    call.finish();
    assertThat(judge.totals().charged(INPUT_TOKENS)).isEqualTo(500);
    assertThat(judge.totals().charged(OUTPUT_TOKENS)).isEqualTo(625);
  }

  @Test
  void geminiCountsOnlyInputAndFailedCallsUseUpTheDay() {
    var judge =
        judge(QuotaRule.GEMINI).limit(INPUT_TOKENS, 1200).limit(REQUESTS_PER_DAY, 2).build();
    assertThat(accepted(judge, CALL).headers()).isEmpty();
    assertThat(refused(judge, CALL).body()).contains("PerMinute", "\"retryDelay\":\"20s\"");
    time.advance(ofMinutes(5));
    assertThat(refused(judge, CALL).body()).contains("RESOURCE_EXHAUSTED", "PerDay");
  }

  @Test
  void bedrockSettlesOutputAtItsFactor() {
    var judge = judge(QuotaRule.BEDROCK).limit(TOKENS, 5000).outputFactor(5).build();
    var call = accepted(judge, CALL);
    assertThat(refused(judge, CALL).body()).contains("Too many tokens");
    call.produce(100);
    call.finish();
    assertThat(call.charged(TOKENS)).isEqualTo(1300);
    assertThat(judge.arrive(CALL)).isInstanceOf(Accepted.class);
  }

  @ParameterizedTest
  @EnumSource
  void aGreedyClientGetsTheQuotaAndNoMoreInScaledTime(QuotaRule rule) {
    Limit limit = rule.limits().contains(TOKENS) ? TOKENS : INPUT_TOKENS;
    var judge = judge(rule).limit(limit, 240_000).period(ofSeconds(1)).build();
    QuotaTotals warm = null;
    for (int millis = 0; millis < 11_000; millis++) {
      warm = millis == 3000 ? judge.totals() : warm;
      for (int i = 0; i < (millis < 3000 ? 2 : 1); i++) {
        if (judge.arrive(CALL) instanceof Accepted call) {
          call.finish();
        }
      }
      time.advance(ofMillis(1));
    }
    var totals = judge.totals().since(warm);
    assertThat(totals.used()).isCloseTo(1, within(0.01));
    assertThat(totals.refusedShare()).isGreaterThan(0.5);
  }

  @Test
  void aLimitThatTheProviderLacksIsRefused() {
    assertThatIllegalArgumentException().isThrownBy(() -> judge(QuotaRule.GEMINI).limit(TOKENS, 1));
  }
}
