package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What a reported remainder sets, explains and proves. */
class RemaindersTest extends LearnerRig {
  private boolean isBelieved() {
    return !learner.levels(at(now)).isEmpty();
  }

  @Test
  void aSpentLimitIsRememberedForAnHour() {
    call(1_000, 0);
    now = 3_600;
    assertThat(isBelieved()).isTrue();
    now = 3_600.001;
    assertThat(isBelieved()).isFalse();
  }

  @Test
  void anOvertakenCallThatFoundNothingLeftIsBelieved() {
    Send overtaken = send(1_000);
    hear(send(1_000), 1_000);

    assertThat(hear(overtaken, 0)).isZero();
  }

  @Test
  void aCallAsLargeAsTheLimitIsBookedAndRefunded() {
    hear(send(0), -1);
    Send whole = send(60_000);
    assertThat(left()).isZero();

    learner.dismiss(whole, at(now));
    assertThat(left()).isEqualTo(60_000);
  }

  /** The cushion is 1% of the limit, and 15% of this call and of the one that has not replied. */
  @Test
  void aWindowsCushionCoversTheCallsThatMayNotBeInTheRemainder() {
    learner.assume(ChargingRule.GEMINI, List.of());
    send(10_000);
    hear(send(10_000), Feedback.limit(TOKENS, 100_000, 50_000).withReset(Duration.ofSeconds(40)));

    assertThat(statedWait(41_250, WAITS)).isZero();
    assertThat(statedWait(41_350, WAITS)).isEqualTo(41);
  }

  @ParameterizedTest
  @CsvSource({"299, 8", "300, 2"})
  void everyCallLeavesACushionForFiveMinutesAfterARefusal(int second, int wait) {
    Send refused = send(2_000);
    hear(refused, 0);
    throttle(refused, 0);
    now = second;
    call(1_000, 0);

    assertThat(statedWait(2_000, NONE)).isEqualTo(wait);
  }

  /** A quarter of the limit is 15,000, and 1,000 come back between replies. */
  @ParameterizedTest
  @CsvSource({
    "30000, 60000, 0, false",
    "0, 16000, 0, true",
    "0, 16001, 0, false",
    "0, 60000, 1, true"
  })
  void aLeapDownAndUpOfOverAQuarterDisprovesItUnlessDepositsMayBeIn(
      long down, long up, long deposits, boolean believed) {
    leap(TOKENS, deposits, 60_000, down, up);

    assertThat(isBelieved()).isEqualTo(believed);
  }

  @ParameterizedTest
  @CsvSource({"32000, true", "31999, false"})
  void aFallOfJustAQuarterIsNoSurprise(long down, boolean believed) {
    leap(TOKENS, 0, 46_000, down, 60_000);

    assertThat(isBelieved()).isEqualTo(believed);
  }

  @Test
  void depositsDoNotExcuseALeapInRequests() {
    leap(REQUESTS, 1, 60_000, 0, 60_000);

    assertThat(isBelieved()).isFalse();
  }

  private void leap(Meter meter, long deposits, long... remainders) {
    for (long remaining : remainders) {
      now++;
      Send send = send(0);
      send.arrivesAmong(deposits);
      hear(send, Feedback.limit(meter, 60_000, remaining));
    }
  }

  @ParameterizedTest
  @CsvSource({"50000, true", "0, false"})
  void aFirstRemainderThatOurOwnCallsExplainIsNoSurprise(long sentBefore, boolean believed) {
    send(sentBefore);
    leap(TOKENS, 0, 0, 60_000);

    assertThat(isBelieved()).isEqualTo(believed);
  }

  /** The call costs 1,000 tokens, and arrives among deposits of 1,000. */
  @ParameterizedTest
  @CsvSource({"TOKENS, 3499, 0", "TOKENS, 3500, 1", "REQUESTS, 1, 0", "REQUESTS, 2, 1"})
  void twiceTheDepositsHelpToExplainA429OfTokens(Meter meter, long remaining, int pause) {
    Send send = send(1_000);
    send.arrivesAmong(1_000);
    hear(send, Feedback.limit(meter, 60_000, remaining));
    throttle(send, 1);

    assertThat(learner.pauseLeft(at(now))).isEqualTo(Sends.lasting(pause));
  }

  /** By the remainder, the call and its cushion are 6 s away. */
  @ParameterizedTest
  @CsvSource({"10, 0", "10.001, 10.001"})
  void aRemainderExplainsAWaitOfHalfAsLongAgainAndASecond(double wait, double pause) {
    Send send = send(1_000);
    hear(send, 1_000);
    throttle(send, wait);

    assertThat(learner.pauseLeft(at(now))).isEqualTo(Sends.lasting(pause));
  }

  @Test
  void theRepliesOfCallsThatLeftBeforeADoubtDoNotPutOffItsProbe() {
    Send first = send(1_000);
    Send second = send(1_000);
    hear(first, daily(TOKENS, 0));
    now = 0.25;
    hear(second, daily(TOKENS, 0));

    assertThat(delay(1_000, NONE)).isEqualTo(0.75);
  }

  /** After a second there are 1,000 tokens, and a probe is due. */
  @ParameterizedTest
  @CsvSource({"1000, 0", "1001, 2"})
  void onlyACallThatDoesNotFitUsesUpTheTurnToProbe(long input, int nextTurn) {
    call(1_000, 0);
    now = 1;
    send(input);

    assertThat(delay(30_000, NONE)).isEqualTo(nextTurn);
  }

  @ParameterizedTest
  @CsvSource({"2000, true", "2001, false"})
  void aCallDisprovesItOnlyIfLessThanHalfOfItFitted(long input, boolean believed) {
    call(1_000, 0);
    now = 1;
    end(send(input));

    assertThat(isBelieved()).isEqualTo(believed);
  }

  @Test
  void aProbeThatWasTurnedAwayMakesWayForTheNext() {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;
    throttle(send(1_000), 0);
    now = 3;
    end(send(1_000));

    assertThat(isBelieved()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"500, true", "499, false"})
  void aLaterRemainderWithRoomForHalfOfAProbeExplainsIt(long remaining, boolean believed) {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;
    Send probe = send(1_000);
    hear(send(0), daily(TOKENS, remaining));
    end(probe);

    assertThat(isBelieved()).isEqualTo(believed);
  }
}
