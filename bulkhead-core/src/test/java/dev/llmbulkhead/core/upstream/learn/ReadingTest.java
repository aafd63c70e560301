package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What is made of a provider's word on one limit. */
class ReadingTest {
  private static Reading reading(Meter meter, long limit, long remaining, double reset) {
    return new Reading(meter, limit, remaining, Sends.lasting(reset), -1);
  }

  @Test
  void nonsenseIsTakenOut() {
    long most = Checks.MAX_TOKENS;
    assertThat(Reading.of(Feedback.limit(TOKENS, 0, 5))).isNull();
    assertThat(Reading.of(Feedback.limit(TOKENS, most + 1, -7))).isNull();
    assertThat(Reading.of(Feedback.limit(TOKENS, 10, 11)).remaining()).isEqualTo(10);
    assertThat(Reading.of(Feedback.limit(TOKENS, -1, 0)).remaining()).isZero();
    assertThat(Reading.of(Feedback.limit(TOKENS, most, -1)).limit()).isEqualTo(most);

    Feedback.Limit limit = Feedback.limit(TOKENS, 10, 5);
    assertThat(Reading.of(limit.withReset(Duration.ofDays(31)).withPeriod(Duration.ofMillis(100))))
        .isEqualTo(new Reading(TOKENS, 10, 5, 31 * Nanos.DAY, Nanos.SECOND / 10));
    assertThat(Reading.of(limit.withReset(Duration.ofDays(32)).withPeriod(Duration.ofMillis(99))))
        .isEqualTo(new Reading(TOKENS, 10, 5, -1, -1));
  }

  @Test
  void itMaySpeakOfAnyRateThatItDoesNotContradict() {
    Rate rate = perMinute(TOKENS, 100);
    assertThat(
            List.of(
                new Reading(TOKENS, -1, 5, -1, -1), new Reading(TOKENS, 100, 5, -1, Nanos.MINUTE)))
        .allMatch(reading -> reading.maySpeakOf(rate));
    assertThat(
            List.of(
                new Reading(REQUESTS, 100, 5, -1, -1),
                new Reading(TOKENS, 101, 5, -1, -1),
                new Reading(TOKENS, 100, 5, -1, Nanos.DAY)))
        .noneMatch(reading -> reading.maySpeakOf(rate));
  }

  @Test
  void aBucketOfRequestsThatIsFullAgainAtOnceHoldsOnlyASecondOrTwosWorth() {
    Rate rate = perMinute(REQUESTS, 600);
    assertThat(reading(REQUESTS, 600, 5, 0.5).size(rate)).isEqualTo(10);
    assertThat(reading(REQUESTS, 600, 20, 2).size(rate)).isEqualTo(40);
    assertThat(reading(REQUESTS, 600, 5, 0.5).period(Nanos.MINUTE, false, 0))
        .isEqualTo(Nanos.MINUTE);

    assertThat(reading(REQUESTS, 600, 21, 2).size(rate)).isEqualTo(600);
    assertThat(reading(REQUESTS, 600, 5, 3).size(rate)).isEqualTo(600);
    assertThat(reading(REQUESTS, 600, 5, 0).size(rate)).isEqualTo(600);
    assertThat(reading(TOKENS, 600, 5, 0.5).size(perMinute(TOKENS, 600))).isEqualTo(600);
  }

  /** Of a limit of 60,000, half is missing, unless the remainder says else. */
  @Test
  void aBucketsPeriodIsAMinuteUnlessTheResetClearlyContradictsThat() {
    assertThat(bucketPeriod(TOKENS, 30_000, 40, 0)).as("a late reset").isEqualTo(60);
    assertThat(bucketPeriod(TOKENS, 30_000, 21.8, 0)).as("an early reset").isEqualTo(60);
    assertThat(bucketPeriod(TOKENS, 30_000, 21, 1)).as("counted from a call's end").isEqualTo(60);
    assertThat(bucketPeriod(TOKENS, 0, 0, 0)).as("no reset").isEqualTo(60);

    assertThat(bucketPeriod(TOKENS, 30_000, 41, 0)).isEqualTo(82);
    assertThat(bucketPeriod(TOKENS, 30_000, 21, 0)).isEqualTo(42);
    assertThat(bucketPeriod(TOKENS, 0, 90, 0)).isEqualTo(90);
    assertThat(bucketPeriod(REQUESTS, 30_000, 40, 0)).as("requests are not rounded").isEqualTo(80);
  }

  @Test
  void aPeriodNearAUsualOneIsTakenForItAndAnOddOneNeedsGoodEvidence() {
    assertThat(bucketPeriod(TOKENS, 30_000, 0.55, 0)).isEqualTo(1);
    assertThat(bucketPeriod(TOKENS, 30_000, 1_600, 0)).isEqualTo(3_600);
    assertThat(bucketPeriod(TOKENS, 59_900, 150, 0)).isEqualTo(86_400);
    assertThat(bucketPeriod(TOKENS, 54_000, 60, 0)).isEqualTo(600);

    assertThat(bucketPeriod(TOKENS, 57_000, 30, 0)).as("from a small part").isEqualTo(60);
    assertThat(bucketPeriod(TOKENS, 30_000, 10_800, 0)).as("a skewed clock").isEqualTo(60);
    assertThat(bucketPeriod(TOKENS, 30_000, 0.01, 0)).as("too short").isEqualTo(60);
  }

  private static double bucketPeriod(Meter meter, long remaining, double reset, double callLength) {
    return reading(meter, 60_000, remaining, reset)
            .period(Nanos.MINUTE, false, Sends.lasting(callLength))
        / 1e9;
  }

  @Test
  void aWindowIsAtLeastAsLongAsTheTimeToItsEnd() {
    assertThat(List.of(0.5, 75.0, 76.0, 4_500.0, 4_501.0, 200_000.0))
        .map(reset -> reading(TOKENS, 100, 5, reset).period(Nanos.MINUTE, true, 0) / Nanos.SECOND)
        .containsExactly(60L, 60L, 3_600L, 3_600L, 86_400L, 60L);
  }

  @Test
  void aPeriodThatIsNamedStands() {
    assertThat(new Reading(TOKENS, 100, 5, Nanos.DAY, Nanos.HOUR).period(Nanos.MINUTE, true, 0))
        .isEqualTo(Nanos.HOUR);
  }

  /** Half is missing, which takes 30 s of a minute: give or take a quarter, and then 2 s. */
  @ParameterizedTest
  @CsvSource({"39.5, 60", "39.6, 79.2", "22, 60", "21.9, 43.8"})
  void aResetMayBeAQuarterAndTwoSecondsOut(double reset, double period) {
    assertThat(bucketPeriod(REQUESTS, 30_000, reset, 0)).isEqualTo(period);
  }

  @Test
  void againstAShortPeriodASecondIsAClearContradiction() {
    assertThat(reading(REQUESTS, 100, 50, 1.5).period(Nanos.SECOND, false, 0))
        .isEqualTo(3 * Nanos.SECOND);
  }

  @ParameterizedTest
  @CsvSource({"1.24, 1", "1.25, 1.25", "0.81, 1", "0.8, 0.8", "0.1, 0.1", "0.09, 60"})
  void aPeriodIsRoundedWithinAQuarterAndBelievedFromATenthOfASecond(double reset, double period) {
    assertThat(bucketPeriod(TOKENS, 0, reset, 0)).isEqualTo(period);
  }

  @ParameterizedTest
  @CsvSource({"10, 10", "9, 90"})
  void onlyALimitOfTenSecondsOrMoreCanHaveAShortBucket(int seconds, int size) {
    long limit = 10L * seconds;
    var rate = new Rate(REQUESTS, limit, Duration.ofSeconds(seconds), limit);

    assertThat(reading(REQUESTS, limit, 5, 0.5).size(rate)).isEqualTo(size);
  }

  @ParameterizedTest
  @CsvSource({"12.5, 10", "12.6, 60"})
  void anOddWindowStandsUntilAResetIsAQuarterLonger(double reset, int period) {
    assertThat(reading(TOKENS, 100, 5, reset).period(10 * Nanos.SECOND, true, 0))
        .isEqualTo(period * Nanos.SECOND);
  }
}
