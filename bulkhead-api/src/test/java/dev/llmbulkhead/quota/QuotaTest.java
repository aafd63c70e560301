package dev.llmbulkhead.quota;

import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class QuotaTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @Test
  void isAValueWhateverTheOrderOfItsRates() {
    Quota quota = Quota.openAi().tokensPerMinute(1).requestsPerDay(9).tokensPerMinute(900);

    assertThat(quota).isEqualTo(Quota.openAi().requestsPerDay(9).tokensPerMinute(900));
    assertThat(quota).isEqualTo(new Quota(ChargingRule.OPENAI, quota.rates().reversed()));
    assertThat(quota).isNotEqualTo(Quota.azure().requestsPerDay(9).tokensPerMinute(900));
  }

  @Test
  void eachPresetHasItsOwnBurst() {
    assertThat(bursts(Quota.settled())).containsExactly(600L, 5000L, 90_000L);
    assertThat(bursts(Quota.openAi())).containsExactly(600L, 5000L, 81_000L);
    assertThat(bursts(Quota.anthropic())).containsExactly(600L, 5000L, 81_000L);
    assertThat(bursts(Quota.azure())).containsExactly(600L, 5000L, 90_000L);
    assertThat(bursts(Quota.gemini())).containsExactly(600L, 5000L, 90_000L);
    assertThat(bursts(Quota.of(ChargingRule.BEDROCK.windowed())))
        .containsExactly(600L, 5000L, 90_000L);
    assertThat(bursts(Quota.bedrock())).containsExactly(540L, 5000L, 81_000L);
  }

  private static List<Long> bursts(Quota preset) {
    Quota quota = preset.requestsPerMinute(600).requestsPerDay(5000).tokensPerMinute(90_000);
    return quota.rates().stream().map(Rate::burst).toList();
  }

  @Test
  void aBurstAppliesToTheShortestPeriodOfItsMeter() {
    Quota quota = Quota.settled().tokensPerDay(9000).tokensPerMinute(600).burst(TOKENS, 50);

    assertThat(quota.rates()).extracting(Rate::burst).containsExactly(50L, 9000L);
  }

  @Test
  void extremeRatesAreAccepted() {
    Quota quota =
        Quota.openAi()
            .requestsPerMinute(1)
            .tokensPerMinute(0)
            .limit(OUTPUT_TOKENS, 1_000_000_000_000L, ChronoUnit.FOREVER.getDuration());

    assertThat(quota.rates()).extracting(Rate::burst).containsExactly(1L, 0L, 1_000_000_000_000L);
  }

  @Test
  void badSettingsAreNamed() {
    Quota quota = Quota.settled().tokensPerMinute(10);
    Rate rate = quota.rates().getFirst();

    assertThatIllegalArgumentException()
        .isThrownBy(() -> quota.requestsPerMinute(-1))
        .withMessage("requestsPerMinute is -1, but must be from 0 to 10^12");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> quota.limit(TOKENS, 5, Duration.ZERO))
        .withMessageStartingWith("period is");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> quota.limit(TOKENS, 5, MINUTE, 0))
        .withMessageStartingWith("burst is 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> quota.burst(REQUESTS, 5))
        .withMessageContaining("REQUESTS");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> quota.outputWeight(0))
        .withMessageStartingWith("outputWeight is 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> new Quota(ChargingRule.SETTLED, List.of(rate, rate)))
        .withMessageContaining("at most one");
  }

  @Test
  void eachRulePricesACallAsItsProviderDoes() {
    assertThat(prices(ChargingRule.SETTLED)).containsExactly(1400L, 1400L, 1000L, 1400L);
    assertThat(prices(ChargingRule.OPENAI)).containsExactly(1000L, 1000L, 1000L, 1000L);
    assertThat(prices(ChargingRule.AZURE)).containsExactly(1400L, 1400L, 1400L, 1400L);
    assertThat(prices(ChargingRule.ANTHROPIC)).containsExactly(1000L, 1400L, 400L, 1400L);
    assertThat(prices(ChargingRule.GEMINI)).containsExactly(1000L, 1000L, 900L, 1000L);
    assertThat(prices(ChargingRule.BEDROCK.withOutputWeight(5)))
        .containsExactly(1400L, 1400L, 800L, 1400L);
  }

  /** On arrival at the provider, up front here, settled, and settled on partial usage. */
  private static List<Long> prices(ChargingRule rule) {
    Reservation need = Reservation.of(1000, 400);
    TokenUsage usage = TokenUsage.of(900, 100).withCache(600, 50).withReasoning(30);
    long charged = rule.upFront(TOKENS, need);
    return List.of(
        rule.onArrival(TOKENS, need),
        charged,
        rule.settled(TOKENS, charged, usage, true),
        rule.settled(TOKENS, charged, usage, false));
  }

  @ParameterizedTest
  @CsvSource({
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0, 5",
    "anthropic.claude-sonnet-4-20250514-v1:0, 5",
    "anthropic.claude-3-7-sonnet-20250219-v1:0, 5",
    "anthropic.claude-opus-4-8, 15",
    "Claude-Opus-4.8, 15",
    "global.anthropic.claude-opus-5-5, 10",
    "claude-fable-5-1, 10",
    "openai.gpt-5.6-sol, 10",
    "amazon.nova-pro-v1:0, 1"
  })
  void bedrockWeighsOutputByModel(String model, int weight) {
    assertThat(ChargingRule.BEDROCK.forModel(model).outputWeight()).isEqualTo(weight);
    assertThat(ChargingRule.BEDROCK.withOutputWeight(2).forModel(model).outputWeight())
        .isEqualTo(2);
    assertThat(ChargingRule.ANTHROPIC.forModel(model)).isEqualTo(ChargingRule.ANTHROPIC);
  }
}
