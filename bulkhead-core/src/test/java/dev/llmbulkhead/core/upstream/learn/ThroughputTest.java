package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.shared.QuotaCost;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ThroughputTest {
  private final Throughput throughput = new Throughput();
  private double now;

  private void accept(int perSecond, double seconds, long tokens) {
    for (int i = 0; i < perSecond * seconds; i++) {
      now += 1.0 / perSecond;
      throughput.accepted(price(tokens), at(now));
    }
  }

  /** Accepts calls of 100 tokens up to a surge, and returns whether that measured the rate. */
  private boolean stretch(int perSecond, double seconds, double busyShare) {
    accept(perSecond, seconds, 100);
    throughput.busyFor(busyShare * seconds);
    return throughput.surged(REQUESTS, at(now));
  }

  private Throughput.Stretch measured() {
    return throughput.measured(REQUESTS);
  }

  ThroughputTest() {
    throughput.begin(at(0));
  }

  @Test
  void theRecentRateFollowsTheLastFewSeconds() {
    assertThat(throughput.recent(REQUESTS)).isEqualTo(1);
    accept(50, 1, 100);
    assertThat(throughput.recent(REQUESTS)).isCloseTo(50, withinPercentage(20));

    accept(10, 20, 3_000);
    assertThat(throughput.recent(REQUESTS)).isCloseTo(10, withinPercentage(5));
    assertThat(throughput.recent(TOKENS)).isCloseTo(30_000, withinPercentage(5));
  }

  @Test
  void whatWasAcceptedBetweenSurgesIsTheRateAtItsCorrectedPrice() {
    throughput.corrected(new QuotaCost(0, -5_000, 0, 0));

    assertThat(stretch(10, 20, 1)).isTrue();

    assertThat(measured().perSecond(REQUESTS)).isCloseTo(10, within(0.01));
    assertThat(measured().perSecond(TOKENS)).isCloseTo(750, within(0.1));
    assertThat(throughput.hadLull()).isFalse();
  }

  @Test
  void aStretchInWhichFewCallsWaitedShowsOnlyOurOwnDemand() {
    assertThat(stretch(10, 20, 0.5)).isFalse();
    assertThat(stretch(10, 20, 0.7)).isTrue();

    assertThat(throughput.hadLull()).isTrue();
    assertThat(measured().seconds()).isCloseTo(20, within(0.01));
  }

  @Test
  void aHandfulOfCallsMeasuresNothing() {
    assertThat(stretch(1, 7, 1)).isFalse();
    assertThat(stretch(1, 1, 1)).isTrue();
  }

  @Test
  void stretchesThatAgreeAreMeasuredTogetherUntilTheRateChanges() {
    stretch(50, 10, 1);
    stretch(51, 10, 1);
    assertThat(throughput.isSteady(REQUESTS)).isTrue();
    assertThat(measured().perSecond(REQUESTS)).isCloseTo(50.5, within(0.01));

    stretch(54, 10, 1);
    assertThat(measured().perSecond(REQUESTS)).isCloseTo(54, within(0.01));
    assertThat(throughput.isSteady(TOKENS)).as("tokens vary more by chance").isTrue();
  }

  @Test
  void oldStretchesWeighNoMoreThanAFewMinutes() {
    for (int i = 0; i < 10; i++) {
      stretch(2, 200, 1);
    }

    assertThat(measured().seconds()).isBetween(400.0, 700.0);
    assertThat(measured().perSecond(REQUESTS)).isCloseTo(2, within(0.01));
  }

  @Test
  void aShortageLastsUntilAFewCallsHaveGotThrough() {
    stretch(10, 36, 1);
    accept(1, 1, 100);
    assertThat(throughput.isStillShort(false)).isTrue();
    accept(1, 1, 100);
    assertThat(throughput.isStillShort(false)).isFalse();
    accept(1, 9, 100);
    assertThat(throughput.isStillShort(true)).isTrue();
    accept(1, 1, 100);
    assertThat(throughput.isStillShort(true)).isFalse();
  }

  @Test
  void theBlockedRestOfAWindowBelongsToTheStretchBeforeIt() {
    stretch(30, 20, 0.1);
    assertThat(throughput.blockedUntil(at(22))).isFalse();
    assertThat(throughput.hadLull()).isTrue();

    assertThat(throughput.blockedUntil(at(60))).isTrue();

    assertThat(measured().perSecond(REQUESTS)).isCloseTo(10, within(0.01));
    assertThat(throughput.hadLull()).isFalse();
  }

  @Test
  void aBlockBeforeAnyCallWasAcceptedMeasuresNothing() {
    assertThat(throughput.blockedUntil(at(60))).isFalse();
  }

  @Test
  void oneLargeCallHardlyMovesTheRecentRateOfTokens() {
    accept(50, 10, 100);
    accept(50, 0.02, 1_100);

    assertThat(throughput.recent(TOKENS)).isBetween(5_000.0, 6_000.0);
  }

  @ParameterizedTest
  @CsvSource({"0.59, false, true", "0.6, true, true", "0.89, true, true", "0.9, true, false"})
  void callsMustWaitThreeFifthsOfAStretchToMeasureItAndNineTenthsForNoLull(
      double busyShare, boolean measures, boolean lull) {
    assertThat(stretch(10, 20, busyShare)).isEqualTo(measures);
    assertThat(throughput.hadLull()).isEqualTo(lull);
  }

  @ParameterizedTest
  @CsvSource({"9.9, false, true", "10, false, false", "10.1, true, false"})
  void aBlockCountsFromAQuarterOfItsStretch(double blocked, boolean measures, boolean lull) {
    stretch(10, 30, 0.1);

    assertThat(throughput.blockedUntil(at(30 + blocked))).isEqualTo(measures);
    assertThat(throughput.hadLull()).isEqualTo(lull);
  }
}
