package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.rate.Nanos.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Unless a test says otherwise, the limit is 1,000 and the aim 2.3 s. A call takes 6.9 s besides,
 * so a full server is at the aim when a call takes 9.2 s in all.
 */
class TrackerTest {
  private static final double AIM = 2.3;
  private static final double SERVICE = 6.9;

  /** So long that a delay says nothing of the throughput, and only steps move the limit. */
  private static final double ENDLESS = 1e9;

  private long now = 100 * SECOND;
  private Tracker tracker = new Tracker(1_000, 0, round(1_000, AIM), now);

  private static Round round(int inFlight, double delay) {
    return new Round(delay, delay, 0, 0, inFlight, inFlight, SERVICE);
  }

  private boolean follow(Round round) {
    return tracker.follow(round, false, now);
  }

  private int limitAfter(Round round) {
    assertThat(follow(round)).isTrue();
    return tracker.limit();
  }

  private int limitAfterStep(int inFlight, double delay) {
    return limitAfter(new Round(delay, delay, 0, 0, inFlight, tracker.limit(), ENDLESS));
  }

  private void repeat(int rounds, int secondsApart, Round round) {
    for (int i = 0; i < rounds; i++) {
      now += secondsApart * SECOND;
      follow(round);
    }
  }

  private void prove() {
    repeat(13, 5, round(1_000, AIM));
  }

  /** The right limits are 1,111, 1,000, 800, 500 and 121. */
  @ParameterizedTest
  @CsvSource({
    "a fifth of the way up, 1.38, 1022",
    "nowhere at the aim, 2.3, 1000",
    "two fifths of the way down at twice the aim, 4.6, 920",
    "seven tenths at most, 11.5, 650",
    "no deeper than it takes to judge the cut, 69, 540"
  })
  void aRoundMovesTheLimitByItsDelayAboveTheFloor(String how, double above, int limit) {
    for (double floor : new double[] {0, 2}) {
      double delay = floor + above;
      var round = new Round(delay, delay, 0, 0, 1_000, 1_000, SERVICE - floor);
      tracker = new Tracker(1_000, floor, round, now);
      assertThat(limitAfter(round)).as(how).isEqualTo(limit);
    }
  }

  @Test
  void scatterMakesACutMoreCautious() {
    // The aim is 1.4 s and the right limit 800. The delay is twice the aim and the scatter.
    var round = new Round(3.4, 3, 0.3, 0, 1_000, 1_000, 6.6);
    tracker = new Tracker(1_000, 0, round, now);
    assertThat(limitAfter(round)).isEqualTo(920);
  }

  @Test
  void aLimitThatIsNotReachedDoesNotRise() {
    assertThat(limitAfter(round(999, 0))).isEqualTo(1_000);
  }

  @ParameterizedTest
  @CsvSource({
    "750, 750, 3, true",
    "749, 1000, 3, false",
    "400, 500, 4.7, true",
    "400, 499, 4.7, false",
    "400, 500, 4.6, false"
  })
  void callsSentWellBelowTheLimitCutItOnlyIfTheyWaitedOverTwiceTheAim(
      int inFlight, int most, double delay, boolean cuts) {
    int limit = limitAfter(new Round(delay, delay, 0, 0, inFlight, most, SERVICE));
    assertThat(limit < 1_000).isEqualTo(cuts);
  }

  @Test
  void withNoQueueStepsGrowByThreePercentUpToATenth() {
    assertThat(IntStream.range(0, 4).map(i -> limitAfterStep(tracker.limit(), 0)))
        .containsExactly(1_030, 1_092, 1_190, 1_309);
  }

  @Test
  void aProvenLimitTakesStepsThatGrowByOnePercent() {
    prove();
    assertThat(IntStream.range(0, 3).map(i -> limitAfterStep(1_000, 0)))
        .containsExactly(1_010, 1_030, 1_061);
  }

  @Test
  void halfTheAimEndsTheStepsAndTheyBeginAnew() {
    assertThat(limitAfterStep(1_000, 1.14)).isEqualTo(1_030);
    assertThat(limitAfterStep(1_000, 1.15)).isEqualTo(1_030);
    assertThat(limitAfterStep(1_000, 1.14)).isEqualTo(1_061);
  }

  @Test
  void aProvenLimitStepsOnlyBelowThreeTenthsOfTheAim() {
    prove();
    assertThat(limitAfterStep(1_000, 0.7)).isEqualTo(1_000);
    assertThat(limitAfterStep(1_000, 0.68)).isEqualTo(1_010);
  }

  @ParameterizedTest
  @CsvSource({"780, 1016", "500, 1000"})
  void aStepGoesAtMostThirtyPercentAndTwoCallsPastWhatWasTried(int inFlight, int limit) {
    assertThat(limitAfterStep(inFlight, 0)).isEqualTo(limit);
  }

  @Test
  void aLimitOfOneRisesWithinThreeRounds() {
    tracker = new Tracker(1, 0, round(1, 0), now);
    assertThat(IntStream.range(0, 3).map(i -> limitAfterStep(1, 0))).containsExactly(1, 1, 2);
  }

  @ParameterizedTest
  @CsvSource({"1, 60", "5, 12", "3600, 12"})
  void overAMinuteProvesALimitAndARoundCountsForFiveSecondsAtMost(int apart, int tooFew) {
    repeat(tooFew, apart, round(1_000, AIM));
    assertThat(tracker.isProven()).isFalse();
    repeat(1, apart, round(1_000, AIM));
    assertThat(tracker.isProven()).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"1000, 4.5, true", "1000, 4.6, false", "999, 1, false"})
  void onlyALimitThatIsReachedBelowTwiceTheAimGainsProof(int most, double delay, boolean proven) {
    repeat(13, 5, new Round(delay, delay, 0, 0, 700, most, SERVICE));
    assertThat(tracker.isProven()).isEqualTo(proven);
  }

  /** 100 calls end in a second. Each may take 0.5 s for its tokens, and 0.3 s over the aim. */
  @ParameterizedTest
  @CsvSource({
    "0, false, 0, 310",
    "0.3, false, 0, 220",
    "1, false, 0, 150",
    "0, true, 0, 180",
    "0, false, 1, 410"
  })
  void scatterAndABacklogLowerTheAimAndSoTheStreamsThatMayWait(
      double scatter, boolean backlog, double floor, double unanswered) {
    var round = new Round(1, 1, scatter, 0.5, 1_000, 1_000, 9);
    tracker = new Tracker(1_000, floor, round, now);
    tracker.follow(round, backlog, now);
    assertThat(tracker.mostUnanswered()).isCloseTo(unanswered, within(1e-6));
  }

  @Test
  void aRoundCountsForATenthOfWhatIsKnown() {
    tracker = new Tracker(1_000, 0, new Round(1, 1, 0.1, 0.5, 1_000, 1_000, 9), now);
    follow(new Round(1, 1, 1.1, 1.5, 1_000, 1_000, 4));
    // 110 calls a second, with 0.6 s for tokens and an aim of 1.7 s.
    assertThat(tracker.mostUnanswered()).isCloseTo(286, within(1e-6));
  }

  @Test
  void oneStreamMayAlwaysWait() {
    assertThat(new Tracker(1, 0, round(1, 1), now).mostUnanswered()).isEqualTo(1);
  }

  @Test
  void theFloorIsNoHigherThanTheFirstDelay() {
    assertThat(new Tracker(1_000, 10, round(1_000, 4), now).floor()).isEqualTo(4);
  }

  @ParameterizedTest
  @CsvSource({
    "it never rises, 20, 20, 0, 10",
    "towards a lower delay, 8, 8, 0, 9.8",
    "towards a lower delay and its scatter, 8, 8, 1, 9.9",
    "towards nothing after a call of under half of it, 10, 4.9, 0, 9",
    "not after a call of half of it, 10, 5, 0, 10"
  })
  void theFloorSinksATenthOfTheWay(
      String how, double delay, double least, double scatter, double floor) {
    tracker = new Tracker(1_000, 10, new Round(10, 10, scatter, 0, 1_000, 1_000, SERVICE), now);
    follow(new Round(delay, least, scatter, 0, 1_000, 1_000, SERVICE));
    assertThat(tracker.floor()).as(how).isCloseTo(floor, within(1e-9));
  }

  @Test
  void aNewLimitFailsIfThreeFifthsOfTheCallsWaitAsLong() {
    follow(round(1_000, 69));
    assertThat(follow(round(601, 69))).isTrue();
    assertThat(follow(round(600, 69))).isFalse();
  }

  @Test
  void aCutThatFailedGoesNoDeeper() {
    assertThat(limitAfter(round(1_000, 16.1))).isEqualTo(580);
    assertThat(follow(round(580, 16.1))).isFalse();
    assertThat(tracker.limit()).isEqualTo(580);
  }

  @Test
  void aProvenLimitFailsOnlyAfterTwoRoundsAtAboutAThirdOfTheCalls() {
    prove();
    follow(round(1_000, 69));
    assertThat(limitAfter(round(351, 69))).isEqualTo(315);
    assertThat(follow(round(350, 69))).isTrue();
    assertThat(follow(round(350, 69))).isFalse();
  }

  @Test
  void aCutThatHelpedIsTheMeasureOfTheNext() {
    follow(round(1_000, 69));
    assertThat(limitAfter(round(600, 38))).isEqualTo(324);
    assertThat(follow(round(324, 38))).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"801, true", "800, false"})
  void aWorseRoundWithNearlyAsManyCallsBecomesTheMeasure(int inFlight, boolean cured) {
    follow(round(1_000, 4.6));
    follow(round(inFlight, 69));
    assertThat(follow(round(540, 20))).isEqualTo(cured);
  }

  @ParameterizedTest
  @CsvSource({"1.6, true", "1.62, false"})
  void underSevenTenthsOfTheAimEarlierCutsAreForgotten(double between, boolean forgotten) {
    follow(round(1_000, 69));
    follow(round(540, between));
    assertThat(follow(round(540, 69))).isEqualTo(forgotten);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 2})
  void whileSomeCallsArePromptACutHasAboutTenRoundsToHelp(double floor) {
    tracker = new Tracker(1_000, floor, round(1_000, 69), now);
    follow(round(1_000, 69));
    var mixed = new Round(69, floor + 2.2, 0, 0, 540, 540, SERVICE);
    repeat(8, 1, mixed);
    assertThat(follow(mixed)).isTrue();
    follow(mixed);
    assertThat(follow(mixed)).isFalse();
  }
}
