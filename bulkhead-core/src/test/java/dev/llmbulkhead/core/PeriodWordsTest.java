package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PeriodWordsTest {
  @ParameterizedTest
  @CsvSource({
    "PT0.25S, 0.25 seconds",
    "PT1S, second",
    "PT10S, 10 seconds",
    "PT1M, minute",
    "PT90S, 90 seconds",
    "PT90M, 90 minutes",
    "PT1H, hour",
    "PT36H, 36 hours",
    "P30D, 30 days"
  })
  void ratesAndAllowancesNameTheirPeriodsAlike(Duration period, String words) {
    assertThat(new Rate(Meter.TOKENS, 5, period, 5)).hasToString("5 tokens per " + words);
    assertThat(Allowance.of(Unit.TOKENS, 5, Cycle.rolling(period)))
        .hasToString("5 tokens per " + words);
  }
}
