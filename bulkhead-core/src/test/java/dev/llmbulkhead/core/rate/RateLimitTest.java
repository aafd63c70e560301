package dev.llmbulkhead.core.rate;

import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The allowances that keep a rate, and what becomes of them when it changes. */
class RateLimitTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private static List<String> described(List<Allowance> allowances) {
    return allowances.stream()
        .map(
            each ->
                "%s of %.0f: %.0f in %d ms"
                    .formatted(
                        each instanceof Bucket ? "bucket" : "window",
                        each.capacity(),
                        each.amount(),
                        each.span() / 1_000_000))
        .toList();
  }

  private static List<String> bySecond(long perMinute, ChargingRule rule) {
    return described(RateLimit.bySecond(new Rate(REQUESTS, perMinute, MINUTE, perMinute), rule));
  }

  @Test
  void aCheckByTheSecondIsKeptWithHeadroomOrElseWithTimeForTransit() {
    assertThat(bySecond(6_000, ChargingRule.OPENAI))
        .containsExactly("bucket of 90: 6000 in 60000 ms");
    assertThat(bySecond(60, ChargingRule.OPENAI)).containsExactly("bucket of 1: 60 in 61800 ms");
    assertThat(bySecond(600, ChargingRule.AZURE))
        .containsExactly("window of 10: 10 in 1030 ms", "window of 100: 100 in 10250 ms");
    assertThat(bySecond(6, ChargingRule.AZURE)).containsExactly("window of 1: 1 in 10250 ms");
    assertThat(bySecond(600, ChargingRule.SETTLED)).isEmpty();
  }

  @Test
  void aRuleWithNoHeadroomIsKeptExactly() {
    var limit = new RateLimit(new Rate(REQUESTS, 60, MINUTE, 1), ChargingRule.SETTLED);

    assertThat(described(limit.allowances())).containsExactly("bucket of 1: 60 in 60000 ms");
  }

  @Test
  void aDaysCapIsAWindowWithABucketOnlyForASmallerBurst() {
    Duration day = Duration.ofDays(1);

    assertThat(new RateLimit(new Rate(TOKENS, 90, day, 90), ChargingRule.SETTLED).allowances())
        .hasSize(1);
    assertThat(
            described(new RateLimit(new Rate(TOKENS, 90, day, 9), ChargingRule.AZURE).allowances()))
        .last()
        .isEqualTo("bucket of 9: 90 in 86400000 ms");
  }

  @Test
  void aNewWindowKeepsTheTimesOfTheOldOnesCharges() {
    var rates = new Rates(Quota.settled().tokensPerDay(100));
    rates.book(new QuotaCost(1, 60, 60, 0), rates.edition(), 0, 0);
    rates.change(Quota.settled().tokensPerDay(80), Nanos.HOUR);

    assertThat(rates.delay(new QuotaCost(1, 30, 30, 0), QuotaCost.NONE, Nanos.HOUR))
        .isEqualTo(23 * Nanos.HOUR);
  }

  @Test
  void aCallMayPassAnotherOnlyOnceThereIsEnoughForBoth() {
    var rates = new Rates(Quota.settled().tokensPerMinute(60));
    var thirty = new QuotaCost(1, 30, 30, 0);
    rates.book(thirty, rates.edition(), 0, 0);

    assertThat(rates.delayBeside(thirty, thirty, QuotaCost.NONE, 0)).isEqualTo(30 * Nanos.SECOND);
    assertThat(rates.delayBeside(thirty, thirty.plus(thirty), QuotaCost.NONE, 0))
        .isEqualTo(Nanos.FOREVER);
    assertThat(rates.leastDelay(thirty.plus(thirty), new QuotaCost(0, 20, 0, 0), 0))
        .isEqualTo(10 * Nanos.SECOND);
  }

  @Test
  void aBucketIsResizedAtItsLevelAndRaisedButNeverLowered() {
    var bucket = new Bucket(100, 10, Nanos.SECOND);
    bucket.book(100, 0, 0);
    bucket.resize(50, 1, Nanos.SECOND, 2 * Nanos.SECOND);
    assertThat(bucket.available(3 * Nanos.SECOND)).isEqualTo(21);

    bucket.raiseTo(40, 3 * Nanos.SECOND);
    bucket.raiseTo(5, 3 * Nanos.SECOND);
    assertThat(bucket.available(3 * Nanos.SECOND)).isEqualTo(40);
  }

  @Test
  void aSpareTakesAtMostHalfOfTheCapacity() {
    var bucket = new Bucket(1_000, 1_000, 1);

    assertThat(bucket.levelFor(100, 499)).isEqualTo(599);
    assertThat(bucket.levelFor(100, 501)).isEqualTo(600);
  }
}
