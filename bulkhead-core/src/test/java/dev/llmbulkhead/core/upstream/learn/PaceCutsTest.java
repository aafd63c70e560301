package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where a surge leaves the pace. The cycle after {@code measure} lasts about 25 seconds. */
class PaceCutsTest extends PaceRig {
  private int calls;

  private BooleanSupplier oneIn(int nth) {
    return () -> ++calls % nth == 0;
  }

  /** Fails calls until the pace jumps, and returns the rate that it had reached. */
  private double failUntilItJumps() {
    double reached;
    int errors = 0;
    do {
      reached = perSecond();
      sendInTurn(true);
    } while (Math.abs(perSecond() / reached - 1) < 0.03 && ++errors < 30);
    return reached;
  }

  /** A cycle that was measured well is long. Any other takes off after five seconds. */
  private boolean soonTakesOff() {
    double start = perSecond();
    drive(8);
    return perSecond() > 2 * start;
  }

  @ParameterizedTest
  @CsvSource({"10, 0.8", "17, 0.9"})
  void tokensGetTwiceTheMarginIfTheSurgeCameInTheFirstHalfOfTheCycle(int seconds, double share) {
    pace.named(TOKENS, null, false, now);
    measure();
    double mean = 100 * drive(seconds);
    surge();

    assertThat(perSecond() / mean).isCloseTo(share, within(0.03));
  }

  @Test
  void afterALongClimbRequestsStartALittleBelowTheRateOfTheFirstError() {
    measure();
    drive(32);
    sendInTurn(true);
    double onset = perSecond();
    IntStream.range(0, 10).forEach(_ -> sendInTurn(false));
    surge();

    assertThat(perSecond()).isCloseTo(0.85 * onset, withinPercentage(0.1));
  }

  /** We use about 110,000 tokens a minute. */
  @ParameterizedTest
  @CsvSource({
    "TOKENS, false, 0, true",
    "TOKENS, true, 0, false",
    "TOKENS, true, 120000, true",
    "REQUESTS, true, 0, true"
  })
  void whereErrorsAreUsualOneThatBlamesTokensCutsOnlyNearAKnownLimit(
      Meter meter, boolean usual, long limit, boolean cuts) {
    pace.named(meter, limit == 0 ? null : perMinute(meter, limit), false, now);
    flood(20, 60, usual ? oneIn(80) : () -> false);
    surge();
    drive(5);
    surge();
    drive(10);
    limitNamed = true;
    double before = perSecond();
    sendInTurn(true);

    assertThat(perSecond() < before).isEqualTo(cuts);
  }

  @ParameterizedTest
  @CsvSource({"false, 2", "true, 4"})
  void cutsThatWereInVainAreAllUndone(boolean named, int tries) {
    surgeAt20ASecond();
    drive(4);
    List<Double> reached = new ArrayList<>(List.of(failUntilItJumps()));
    limitNamed = named;
    do {
      drive(1);
      reached.add(failUntilItJumps());
    } while (perSecond() < reached.getLast() && reached.size() < 10);

    assertThat(perSecond()).isCloseTo(reached.reversed().get(tries), withinPercentage(1));
  }

  @Test
  void errorsAreNoLongerUsualOnceThreeCyclesHaveEndedPastTheMeasuredRate() {
    // Errors that grow this slowly set off no alarm, and become usual.
    for (int nth : new int[] {100, 40, 25, 18, 13, 10}) {
      flood(20, 30, oneIn(nth));
    }
    surge();
    List<Integer> errorsToASurge = new ArrayList<>();
    for (int cycle = 0; cycle < 5; cycle++) {
      drive(6.5, cycle < 4 ? oneIn(10) : () -> false);
      errorsToASurge.add(surge());
    }

    assertThat(errorsToASurge.subList(0, 4)).allMatch(errors -> errors > 3);
    assertThat(errorsToASurge.getLast()).isLessThanOrEqualTo(3);
  }

  /** Calls that cost twenty times their price make the recent rate, and so the cut, far too low. */
  @Test
  void afterABlockThePaceStartsFromTheMeasureThoughItWasCutFarBelow() {
    pace.named(TOKENS, null, false, now);
    surgeAt20ASecond();
    long from = now;
    for (int i = 0; i < 10; i++) {
      sendInTurn(false);
      pace.correct(new QuotaCost(0, 1_900, 1_900, 0), now);
    }
    surge();
    double cut = perSecond();
    now += Sends.lasting(2);
    pace.resumed(true, Sends.lasting(2), now);

    assertThat(perSecond())
        .isCloseTo(0.9 * 20_000 / ((now - from) / 1e9), withinPercentage(1))
        .isGreaterThan(1.5 * cut);
  }

  @Test
  void afterAnOverloadItMeasuresAfresh() {
    measure();
    drive(2);
    now += Sends.lasting(20);
    pace.resumed(false, Sends.lasting(20), now);
    drive(4);
    surge();

    assertThat(soonTakesOff()).isFalse();
  }

  @Test
  void aStretchThatWasMostlyIdleMeasuresNothing() {
    measure();
    drive(10);
    now += Sends.lasting(30);
    drive(1);
    surge();

    assertThat(soonTakesOff()).isTrue();
  }

  /** The burst sets this stretch's mean apart from the one before. */
  @ParameterizedTest
  @CsvSource({"26, false", "38, true"})
  void aRateOfTokensFarAboveANewMeanIsSoonTestedAgain(int seconds, boolean soon) {
    pace.named(TOKENS, null, false, now);
    measure();
    now += Sends.lasting(0.25);
    IntStream.range(0, 100).forEach(_ -> send(false));
    drive(seconds);
    surge();

    assertThat(soonTakesOff()).isEqualTo(soon);
  }
}
