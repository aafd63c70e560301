package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.OUT_OF_TIME;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which calls count for a pace, and how long it lasts. */
class PaceTimingTest extends PaceRig {
  @Test
  void aPaceThatHoldsNobodyLapsesAfterTwoMinutes() {
    surgeAt20ASecond();

    assertThat(pace.isActive(now + 2 * Nanos.MINUTE - 1)).isTrue();
    assertThat(pace.isActive(now + 2 * Nanos.MINUTE)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"29, false", "30, true"})
  void aSlowPaceOutlastsItsErrorsByFiftySecondsUnlessThirtyCallsMeasuredIt(
      int calls, boolean lasts) {
    pace.named(REQUESTS, perMinute(REQUESTS, 120), true, now);
    surgeAt20ASecond();
    IntStream.range(0, calls).forEach(_ -> sendInTurn(false));
    surge();

    assertThat(pace.isActive(now + 50 * Nanos.SECOND - 1)).isTrue();
    assertThat(pace.isActive(now + 50 * Nanos.SECOND)).isEqualTo(lasts);
  }

  @ParameterizedTest
  @CsvSource({"0.249, true", "0.25, false"})
  void onlyACallWithinAQuarterSecondOfItsTurnRaisesIt(double late, boolean raises) {
    surgeAt20ASecond();
    double start = perSecond();
    now += Sends.lasting(late);
    send(false);

    assertThat(perSecond() > start).isEqualTo(raises);
  }

  @ParameterizedTest
  @CsvSource({"0.999, false", "1, true"})
  void anOverrunTaintsTheCallsOfTheNextSecond(double later, boolean paced) {
    surgeAt20ASecond();
    send(false);
    send(false);
    Send next = sends.next(now + Sends.lasting(later), 100);
    pace.book(next);

    assertThat(next.paced).isEqualTo(paced);
  }

  /** Five seconds at 900 tokens save 4,500. */
  @ParameterizedTest
  @CsvSource({"false, 4400", "true, -100"})
  void nothingIsSavedUpDuringAPause(boolean duringPause, int left) {
    pace.named(TOKENS, perMinute(TOKENS, 60_000), true, now);
    surgeAt20ASecond();
    now += Sends.lasting(5);
    Send send = sends.next(now, 100);
    send.duringPause = duringPause;
    pace.book(send);

    assertThat(pace.available(now)).isCloseTo(left, within(0.01));
  }

  /** Calls wait for two seconds of ten, and 10,000 tokens are worth over five more. */
  @ParameterizedTest
  @CsvSource({"10000, 0.999, true", "10000, 1, false", "100, 0, false"})
  void aCorrectionWhileCallsWaitCountsAsTheTimeThatItIsWorth(
      long tokens, double later, boolean measured) {
    pace.named(TOKENS, null, false, now);
    surgeAt20ASecond();
    drive(2);
    double before = perSecond();
    pace.correct(new QuotaCost(0, tokens, tokens, 0), now + Sends.lasting(later));
    now += Sends.lasting(8);
    surge();

    assertThat(perSecond() < 0.8 * before).as("cut to the mean").isEqualTo(measured);
  }

  @ParameterizedTest
  @CsvSource({"10, false", "10.001, true"})
  void itShedsOnceMostCallsHaveFailedForOverTenSeconds(double seconds, boolean sheds) {
    surgeAt20ASecond();
    IntStream.range(0, 20).forEach(_ -> send(true));
    now += Sends.lasting(seconds);
    send(true);
    send(true);

    assertThat(pace.delay(NONE, now) > 0).isEqualTo(sheds);
  }

  @Test
  void theLastCallThatSomethingElseExplainsDoesNotCount() {
    pace.lift(1);
    send(true);
    send(true);
    assertThat(pace.isActive(now)).isFalse();

    send(true);
    assertThat(pace.isActive(now)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"119.999, true", "120, false"})
  void aRaisedLimitIsBelievedForTwoMinutes(double second, boolean believed) {
    pace.named(REQUESTS, perMinute(REQUESTS, 1_200), true, now);
    pace.named(REQUESTS, perMinute(REQUESTS, 2_400), true, now);
    now = at(102.5);
    surgeAt20ASecond();
    drive(7);
    sendInTurn(true);
    now = at(second);
    send(true);

    assertThat(perSecond() == 0.95 * 40).isEqualTo(believed);
  }

  /** Ends a block of all calls, and returns whether that was taken for a window's end. */
  private boolean isWindowsEnd(double blocked) {
    now += Sends.lasting(blocked);
    pace.resumed(true, Sends.lasting(blocked), now);
    return holdsTheNext(OUT_OF_TIME);
  }

  private void surgeEarly() {
    drive(2);
    surge();
  }

  @Test
  void aFirstBlockIsNoOutageHoweverEarlyItComes() {
    measure();
    surgeEarly();

    assertThat(isWindowsEnd(15)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({"5, true", "5.001, false"})
  void aBlockOfUpToFiveSecondsIsNeverAnOutage(double seconds, boolean windowsEnd) {
    measure();
    isWindowsEnd(6);
    surgeEarly();

    assertThat(isWindowsEnd(seconds)).isEqualTo(windowsEnd);
  }

  @ParameterizedTest
  @CsvSource({"599.999, false", "600, true"})
  void afterAnOutageBlocksAreOutagesForTenMinutes(double later, boolean windowsEnd) {
    measure();
    isWindowsEnd(6);
    surgeEarly();
    long outageEnd = now + Sends.lasting(6);
    isWindowsEnd(6);
    now += Sends.lasting(570);
    measure();

    assertThat(isWindowsEnd(later - (now - outageEnd) / 1e9)).isEqualTo(windowsEnd);
  }
}
