package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.OUT_OF_TIME;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.core.rate.Bucket;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** How the pace is set from errors alone. */
class PaceTest extends PaceRig {
  @Test
  void aSurgeSetsAPaceALittleBelowTheRecentRateForCallsThatCanWait() {
    flood(20, 10, () -> false);
    send(true);
    assertThat(pace.isActive(now)).as("after one error").isFalse();
    send(true);

    assertThat(perSecond()).isBetween(16.0, 19.0);
    assertThat(pace.rate().meter()).isEqualTo(REQUESTS);
    assertThat(drive(2)).isBetween(16.0, 20.0);
    assertThat(pace.available(now)).isCloseTo(-1, within(0.01));
    assertThat(holdsTheNext(OUT_OF_TIME)).isFalse();
  }

  @Test
  void theMoreCallsFailedTheLowerItStarts() {
    flood(20, 1, () -> false);
    surge();
    double afterFew = perSecond();

    var other = new PaceTest();
    other.flood(20, 1, () -> false);
    other.pace.lift(0);
    for (int i = 0; i < 10; i++) {
      other.send(true);
      other.pace.lift(0);
    }
    other.surge();

    assertThat(other.perSecond()).isStrictlyBetween(afterFew / 2, 0.8 * afterFew);
  }

  @Test
  void withNoErrorsItRisesSlowlyThenFastAndIsDropped() {
    surgeAt20ASecond();
    double start = perSecond();
    drive(4.5);
    assertThat(perSecond() / start).isBetween(1.1, 1.15);
    drive(3);
    assertThat(perSecond() / start).isBetween(3.0, 6.0);

    for (int i = 0; i < 500_000 && pace.isActive(now); i++) {
      now += pace.delay(WAITS, now);
      send(false);
    }
    assertThat(pace.isActive(now)).isFalse();
  }

  @Test
  void callsThatStayBelowItDoNotRaiseItAndItLapses() {
    surgeAt20ASecond();
    double start = perSecond();
    flood(2, 100, () -> false);
    assertThat(perSecond()).isEqualTo(start);

    flood(2, 30, () -> false);
    assertThat(pace.isActive(now)).isFalse();
  }

  @Test
  void aSlowPaceThatFewCallsMeasuredLapsesWithinAMinuteOfTheErrors() {
    flood(2, 10, () -> false);
    flood(2, 2, () -> true);
    flood(1, 45, () -> false);
    assertThat(pace.isActive(now)).isTrue();

    flood(1, 10, () -> false);
    assertThat(pace.isActive(now)).isFalse();
  }

  @Test
  void theErrorsOfOneShortageCutItOnce() {
    surgeAt20ASecond();
    double start = perSecond();
    IntStream.range(0, 10).forEach(_ -> sendInTurn(true));

    assertThat(perSecond()).isGreaterThanOrEqualTo(start);
  }

  @Test
  void theNextSurgeMeasuresTheRateAndItStaysNearThatForFarLonger() {
    double mean = measure();
    assertThat(perSecond() / mean).isBetween(0.9, 0.96);

    assertThat(drive(20) / mean).isBetween(0.95, 1.02);
    assertThat(drive(20) / mean).isGreaterThan(1.5);
  }

  @Test
  void aSurgeThatComesAsForeseenUpholdsItForCallsThatAreOutOfTime() {
    measure();
    assertThat(holdsTheNext(OUT_OF_TIME)).isFalse();
    drive(15);
    surge();

    drive(55);
    assertThat(holdsTheNext(OUT_OF_TIME)).isTrue();
    assertThat(holdsTheNext(NONE)).isFalse();
  }

  @Test
  void aSurgeThatComesEarlyOrLateUpholdsNothing() {
    measure();
    drive(2);
    surge();
    assertThat(holdsTheNext(OUT_OF_TIME)).isFalse();

    drive(60);
    surge();
    assertThat(holdsTheNext(OUT_OF_TIME)).isFalse();
  }

  @Test
  void aboveTheMeasuredRateOneErrorThatNamesItsLimitIsEnough() {
    measure();
    limitNamed = true;
    drive(2);
    double below = perSecond();
    sendInTurn(true);
    assertThat(perSecond()).isGreaterThanOrEqualTo(below);

    drive(15);
    double above = perSecond();
    sendInTurn(true);
    assertThat(perSecond()).isLessThan(above);
  }

  @Test
  void aLimitThatAnErrorStatesIsTakenAtItsWordInItsOwnMeter() {
    pace.named(TOKENS, perMinute(TOKENS, 60_000), true, now);
    surgeAt20ASecond();

    assertThat(pace.rate().meter()).isEqualTo(TOKENS);
    assertThat(perSecond()).isEqualTo(900);
    assertThat(drive(20)).isBetween(9.0, 11.0);
    assertThat(pace.rate().burst()).as("tokens may be saved up").isBetween(1_000L, 15_000L);
  }

  @Test
  void aStatedLimitThatOthersShareYieldsToTheMeasure() {
    pace.named(REQUESTS, perMinute(REQUESTS, 600), true, now);
    surgeAt20ASecond();
    assertThat(perSecond()).isEqualTo(9.5);
    pace.named(REQUESTS, perMinute(REQUESTS, 600), true, now);
    drive(150);
    surge();
    assertThat(perSecond()).as("while the measure agrees").isEqualTo(9.5);

    drive(20);
    now += Sends.lasting(10);
    surge();
    assertThat(perSecond()).isLessThan(8);
  }

  @Test
  void theRealPriceOfACallMovesTheNext() {
    pace.named(TOKENS, perMinute(TOKENS, 60_000), true, now);
    surgeAt20ASecond();
    pace.correct(price(900), now);

    assertThat(pace.delay(WAITS, now)).isEqualTo(Nanos.SECOND);
  }

  @Test
  void tokensAreMeasuredAtTheirRealPrice() {
    pace.named(TOKENS, null, false, now);
    surgeAt20ASecond();
    long from = now;
    for (int i = 0; i < 30; i++) {
      sendInTurn(false);
      pace.correct(new QuotaCost(0, 200, 200, 0), now);
    }
    surge();

    assertThat(perSecond()).isCloseTo(0.9 * 9_000 / ((now - from) / 1e9), withinPercentage(1));
  }

  @Test
  void callsThatCannotWaitAreHeldOnlyOnceMostHaveBeenFailingForAWhile() {
    surgeAt20ASecond();
    var random = new Random(1);
    flood(100, 5, () -> random.nextInt(5) > 0);
    assertThat(holdsTheNext(OUT_OF_TIME)).isTrue();
    assertThat(holdsTheNext(NONE)).isFalse();

    flood(100, 10, () -> random.nextInt(5) > 0);
    assertThat(holdsTheNext(NONE)).isTrue();
  }

  @Test
  void afterAWindowsEndTheBlockedTimeCountsAndThePaceIsUpheld() {
    surgeAt20ASecond();
    double mean = drive(5);
    surge();
    now += Sends.lasting(15);
    pace.resumed(true, Sends.lasting(15), now);

    assertThat(perSecond()).isCloseTo(0.95 * mean / 4, withinPercentage(5));
    assertThat(holdsTheNext(OUT_OF_TIME)).isTrue();
  }

  @Test
  void afterAnOverloadItGoesBackToTheRateThatWasReached() {
    measure();
    drive(15);
    double reached = perSecond();
    surge();
    now += Sends.lasting(15);
    pace.resumed(false, Sends.lasting(15), now);

    assertThat(perSecond()).isCloseTo(reached, withinPercentage(1));
    assertThat(holdsTheNext(OUT_OF_TIME)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"15, true", "8, false"})
  void aBlockThatIsAsLongHoweverSlowlyWeSendIsAnOutage(int seconds, boolean outage) {
    measure();
    now += Sends.lasting(15);
    pace.resumed(true, Sends.lasting(15), now);
    drive(5);
    double reached = perSecond();
    surge();
    now += Sends.lasting(seconds);
    pace.resumed(true, Sends.lasting(seconds), now);

    assertThat(perSecond() >= reached).isEqualTo(outage);
  }

  /** The pace is then about four calls a second, or 240 a minute. */
  @ParameterizedTest
  @CsvSource({"600, true, false", "600, false, true", "2400, true, true", "0, true, true"})
  void suchABlockIsNoOutageIfItNamesALimitOfWhichWeUseAQuarter(
      long limit, boolean named, boolean outage) {
    limitNamed = named;
    pace.named(
        REQUESTS,
        limit == 0 ? null : new Rate(REQUESTS, limit, Duration.ofMinutes(1), limit),
        false,
        now);

    aBlockThatIsAsLongHoweverSlowlyWeSendIsAnOutage(15, outage);
  }

  @Test
  void aThinlyMeasuredPaceLapsesAtTheFirstLullOnlyIfItIsSlow() {
    for (int perSecond : new int[] {3, 20}) {
      var thin = new PaceTest();
      thin.flood(perSecond, 10, () -> false);
      thin.surge();
      thin.now += Sends.lasting(60);

      assertThat(thin.pace.isActive(thin.now))
          .as("at %s a second", perSecond)
          .isEqualTo(perSecond > 5);
    }
  }

  @Test
  void errorsThatSlowingDownDoesNotCureAreSoonOutgrown() {
    for (int nth : new int[] {5, 10, 30}) {
      var flaky = new PaceTest();
      var random = new Random(nth);
      flaky.flood(20, 10, () -> false);
      flaky.flood(20, 5, () -> random.nextInt(nth) == 0);
      flaky.drive(100, () -> random.nextInt(nth) == 0);

      assertThat(flaky.drive(20, () -> random.nextInt(nth) == 0))
          .as("one in %s", nth)
          .isGreaterThan(20);
    }
  }

  /** The provider is a bucket that gains 10 calls a second. */
  @ParameterizedTest
  @CsvSource({"1.5, 0", "10, 0", "600, 0", "10, 0.02"})
  void aBucketsRateIsKeptToWithFewErrors(double burst, double flakiness) {
    var bucket = new Bucket(burst, 10, Nanos.SECOND);
    var random = new Random(1);
    int[] refused = {0};
    BooleanSupplier fails =
        () -> {
          boolean empty = bucket.available(now) < 1;
          bucket.book(empty ? 0 : 1, now, now);
          refused[0] += empty ? 1 : 0;
          return empty || random.nextDouble() < flakiness;
        };
    flood(30, 1, fails);
    drive(150, fails);
    refused[0] = 0;

    assertThat(drive(600, fails)).isGreaterThan(9.2);
    assertThat(refused[0]).isLessThan(60);
  }

  @Test
  void errorsThatSomethingElseExplainsDoNotCountTowardsASurge() {
    send(true);
    pace.lift(1);
    send(true);

    assertThat(pace.isActive(now)).isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aStatedLimitFarAboveTheMeasureIsBelievedOnlyIfItWasJustRaised(boolean raised) {
    surgeAt20ASecond();
    pace.named(REQUESTS, perMinute(REQUESTS, raised ? 1_200 : 2_400), true, now);
    pace.named(REQUESTS, perMinute(REQUESTS, 2_400), true, now);
    drive(7);
    surge();

    assertThat(perSecond() == 0.95 * 40).isEqualTo(raised);
  }

  @Test
  void aLullDoesNotLowerAPaceThatWasSafe() {
    measure();
    double start = perSecond();
    drive(10);
    now += Sends.lasting(4);
    drive(3);
    surge();

    assertThat(perSecond() / start).isBetween(0.94, 1.0);
  }

  @Test
  void aFifthFailingIsNoReasonToHoldCallsThatCannotWait() {
    surgeAt20ASecond();
    var random = new Random(1);
    flood(100, 5, () -> random.nextInt(5) > 0);
    flood(100, 10, () -> random.nextInt(5) == 0);

    assertThat(holdsTheNext(NONE)).isFalse();
  }

  @Test
  void onceItHoldsThoseItGoesOnThoughThatHasStoppedTheErrors() {
    surgeAt20ASecond();
    var random = new Random(1);
    flood(100, 15, () -> random.nextInt(5) > 0);
    flood(100, 1, () -> false);

    assertThat(holdsTheNext(NONE)).isTrue();
  }

  @Test
  void onlyCallsThatKeptToItCountAsPaced() {
    surgeAt20ASecond();
    now += Nanos.SECOND;
    List<Send> burst = List.of(sends.next(now, 100), sends.next(now, 100));
    burst.forEach(pace::book);

    assertThat(burst).map(send -> send.paced).containsExactly(true, false);
  }
}
