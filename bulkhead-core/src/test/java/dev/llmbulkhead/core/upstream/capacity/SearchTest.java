package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.rate.Nanos.MINUTE;
import static dev.llmbulkhead.core.rate.Nanos.SECOND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SearchTest {
  private static final int NO_LIMIT = Integer.MAX_VALUE;

  private final Growth growth = new Growth(new TokenTimes());
  private final Search search = new Search(growth);
  private long now = 100 * MINUTE;
  private boolean atCeiling;
  private boolean backlog;

  /** Plays a round of calls that take 8 s besides their delay, and returns the limit. */
  private int play(int inFlight, double delay) {
    search.move(new Round(delay, delay, 0, 0, inFlight, inFlight, 8), atCeiling, backlog, now);
    return search.limit();
  }

  /** Plays two rounds of 40 calls with a backlog. A trial would have a limit of 20. */
  private int stand(double delay) {
    backlog = true;
    play(40, delay);
    now++;
    return play(40, delay);
  }

  /** Plays a round of 40 calls that show a queue, and returns whether the limit is firm. */
  private boolean grow(double delay) {
    growth.forget();
    Samples.queue().forEach(growth::add);
    play(40, delay);
    return search.isFirm();
  }

  private void failATrial() {
    assertThat(stand(12)).isEqualTo(20);
    assertThat(play(20, 12)).isEqualTo(NO_LIMIT);
  }

  private void prove() {
    for (int i = 0; i < 13; i++) {
      now += 5 * SECOND;
      play(search.limit(), 1);
    }
  }

  /** Checks when the next trial begins, and lets it fail. */
  private void assertRestsFor(int minutes) {
    now += minutes * MINUTE - 2;
    assertThat(stand(12)).isEqualTo(NO_LIMIT);
    now++;
    assertThat(play(40, 12)).isEqualTo(20);
    play(20, 12);
  }

  @Test
  void theFirstGuessDoublesWhenItIsReachedAndStaysAGuess() {
    assertThat(play(31, 0)).isEqualTo(32);
    assertThat(play(32, 0)).isEqualTo(64);
    assertThat(search.hasEvidence()).isFalse();
    assertThat(search.mostUnanswered()).isEqualTo(NO_LIMIT);
  }

  @Test
  void aBriefPeakDoesNotLowerTheGuess() {
    search.move(new Round(0, 0, 0, 0, 5, 32, 8), false, false, now);
    assertThat(search.limit()).isEqualTo(32);
  }

  @Test
  void aDelayThatStandsForOverTwentySecondsHalvesTheCallsThatCanWait() {
    play(20, 3);
    now += 20 * SECOND;
    assertThat(play(20, 3)).isEqualTo(32);
    now++;
    assertThat(play(20, 3)).isEqualTo(10);
    assertThat(search.isFirm()).isFalse();
    assertThat(search.hasEvidence()).isFalse();
  }

  @Test
  void oneCallWithinTwoSecondsShowsThatNoQueueStands() {
    play(20, 3);
    now += MINUTE;
    search.move(new Round(9, 2, 0, 0, 20, 20, 8), false, false, now);
    assertThat(play(20, 3)).isEqualTo(32);
  }

  @Test
  void withABacklogTheSecondSlowRoundBeginsATrial() {
    backlog = true;
    assertThat(play(20, 3)).isEqualTo(32);
    now++;
    assertThat(play(20, 3)).isEqualTo(10);
  }

  @ParameterizedTest
  @CsvSource({"2.6, false, true", "2.5, false, false", "2.6, true, false"})
  void aStandingDelayIsFirmIfItIsAlarmingAndTheCeilingRefusesCallsAnyway(
      double delay, boolean waiting, boolean firm) {
    atCeiling = true;
    backlog = waiting;
    play(20, delay);
    now += MINUTE;
    assertThat(play(20, delay)).isEqualTo(10);
    assertThat(search.isFirm()).isEqualTo(firm);
    assertThat(search.hasEvidence()).isEqualTo(firm);
  }

  @Test
  void aGrowingQueueIsFirmOnceItsDelayIsAlarming() {
    assertThat(grow(2.5)).isFalse();
    assertThat(grow(2.6)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"4, 20", "32, 10", "9000, 1"})
  void aFirmTrialHalvesTheCallsOrCutsToADelayOfTwoSeconds(double delay, int limit) {
    grow(delay);
    assertThat(search.limit()).isEqualTo(limit);
  }

  @Test
  void aFirmLimitHeedsOnlyCallsThatWereSentUnderIt() {
    var earlier = new Timing(now - 1, 1, 1, 0, 0);
    stand(12);
    assertThat(search.heeds(earlier)).isTrue();
    grow(12);
    assertThat(search.heeds(earlier)).isFalse();
    assertThat(search.heeds(new Timing(now, 1, 1, 0, 0))).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"12, 7.9, true", "12, 8, false", "2.6, 1.9, true", "2.6, 2, false"})
  void aTrialSucceedsIfTheDelayIsCuredOrShort(double before, double after, boolean found) {
    grow(before);
    assertThat(play(20, after)).isEqualTo(found ? 20 : NO_LIMIT);
    assertThat(search.isFirm()).isEqualTo(found);
    assertThat(growth.showsQueue()).as("the queue that led to it").isFalse();
  }

  @Test
  void aTrialIsJudgedOnceTheCallsAreWithinOneOfItsLimit() {
    stand(12);
    play(22, 1);
    assertThat(search.hasEvidence()).isFalse();
    play(21, 1);
    assertThat(search.hasEvidence()).isTrue();
    assertThat(search.mostUnanswered()).isCloseTo(21 / 9.0 * 2.6, within(1e-9));
  }

  @Test
  void aTrialThatNeverTakesHoldEndsAfterThreeCallsTimeAndIsNoFalseAlarm() {
    grow(12);
    now += MINUTE;
    assertThat(play(40, 12)).isEqualTo(20);
    now++;
    assertThat(play(40, 12)).isEqualTo(NO_LIMIT);
    assertThat(grow(3)).isTrue();
  }

  @Test
  void restsDoubleFromEightMinutesTo64() {
    failATrial();
    for (int minutes : new int[] {8, 16, 32, 64, 64}) {
      assertRestsFor(minutes);
    }
  }

  @ParameterizedTest
  @CsvSource({"0, 16", "1, 8"})
  void restsBeginAnewOver64MinutesAfterTheLast(long nanosOver, int minutes) {
    failATrial();
    now += (8 + 64) * MINUTE + nanosOver - 1;
    failATrial();
    assertRestsFor(minutes);
  }

  @Test
  void twiceTheDelayAndTwoSecondsCutARestShort() {
    failATrial();
    assertThat(stand(26)).isEqualTo(NO_LIMIT);
    assertThat(play(40, 26.1)).isEqualTo(20);
  }

  @ParameterizedTest
  @CsvSource({"10, 24", "15, 30"})
  void afterRefusalsInVainItTakesTwiceTheWorstDelayToRefuseAgain(double inTrial, double twice) {
    grow(12);
    play(20, inTrial);
    assertThat(grow(twice)).isFalse();
    assertThat(grow(twice + 0.1)).isTrue();
  }

  @Test
  void aFalseAlarmIsForgottenWithItsRest() {
    grow(12);
    play(20, 12);
    now += 8 * MINUTE - 1;
    assertThat(grow(12)).isFalse();
    now++;
    assertThat(grow(12)).isTrue();
  }

  @Test
  void aTrialThatRefusedNothingIsNoFalseAlarm() {
    failATrial();
    assertThat(grow(3)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"12, 12, false", "12, 12.1, true", "3, 6, false", "3, 6.1, true"})
  void aNewLimitIsAFalseAlarmIfTheDelayComesBackWholeAndOverSixSeconds(
      double alarm, double delay, boolean lifted) {
    grow(alarm);
    play(20, 1);
    assertThat(play(20, delay) == NO_LIMIT).isEqualTo(lifted);
    assertThat(grow(alarm)).isEqualTo(!lifted);
  }

  @ParameterizedTest
  @CsvSource({"17, false", "17.1, true"})
  void aDelayThatAnEarlierTrialLeftIsNoPartOfARelapse(double delay, boolean lifted) {
    stand(5);
    play(20, 5);
    grow(12);
    play(20, 7);
    assertThat(play(20, delay) == NO_LIMIT).isEqualTo(lifted);
  }

  @Test
  void aRelapseUnderALimitThatRefusedNothingIsNoFalseAlarm() {
    stand(12);
    play(20, 1);
    assertThat(play(20, 13)).isEqualTo(NO_LIMIT);
    assertThat(grow(3)).isTrue();
  }

  @Test
  void aProvenLimitIsLiftedOnlyWhenCutsFailAndWasNoFalseAlarm() {
    grow(12);
    play(20, 1);
    prove();
    int proven = search.limit();
    assertThat(play(proven, 60)).isLessThan(proven);
    for (int i = 0; i < 5 && search.hasEvidence(); i++) {
      play(search.limit(), 60);
    }
    assertThat(search.limit()).isEqualTo(NO_LIMIT);
    assertThat(grow(3)).isTrue();
  }

  @Test
  void aLimitThatIsNotFirmGoesWithTheBacklogAndRestsIfItWasNew() {
    stand(12);
    play(20, 1);
    assertThat(play(20, 1)).isEqualTo(20);
    backlog = false;
    assertThat(play(20, 1)).isEqualTo(NO_LIMIT);
    assertRestsFor(8);
  }

  @ParameterizedTest
  @CsvSource({"false, true", "true, false"})
  void aLimitThatTimedOutWaitersPassForThreeCallsTimeIsLiftedUnlessFirm(
      boolean firm, boolean lifted) {
    stand(12);
    if (firm) {
      grow(12);
    }
    play(20, 1);
    now += MINUTE;
    play(20, 1);

    now += MINUTE;
    assertThat(play(40, 1)).isLessThan(39);
    now++;
    assertThat(play(40, 1) == NO_LIMIT).isEqualTo(lifted);
  }

  @Test
  void aProvenLimitThatWentWithItsBacklogIsTriedAgainAtOnce() {
    stand(12);
    play(20, 1);
    prove();
    backlog = false;
    assertThat(play(20, 1)).isEqualTo(NO_LIMIT);
    assertThat(stand(12)).isEqualTo(20);
  }

  @Test
  void theCeilingDoesNotMakeALimitFirmThatWasFoundForABacklog() {
    stand(12);
    play(20, 3);
    now += MINUTE;
    backlog = false;
    atCeiling = true;
    assertThat(play(20, 3)).isEqualTo(NO_LIMIT);
  }
}
