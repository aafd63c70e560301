package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.QUEUE_FULL;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.ACCEPTED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.OVERLOADED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CrowdingTest {
  private static final int NO_CAP = Integer.MAX_VALUE;

  private final Sends sends = new Sends();
  private final Crowding crowding = new Crowding();
  private double now;
  private boolean paced = true;

  /** Returns whether the cap accounts for the last of the calls. */
  private boolean count(int calls, int inFlight, Send.Fate fate) {
    boolean accounted = false;
    for (int i = 0; i < calls; i++) {
      Send send = sends.next(at(now), 100, null, inFlight);
      send.fate = fate;
      send.paced = paced;
      accounted = crowding.count(send, at(now));
    }
    return accounted;
  }

  private int cap() {
    return crowding.cap(at(now));
  }

  private void crowdPast(int served) {
    count(1, served, ACCEPTED);
    count(3, served + 1, OVERLOADED);
  }

  private int successesToTheNextTry() {
    int cap = cap();
    int successes = 0;
    for (; cap() == cap && successes < 1_000; successes++) {
      count(1, cap, ACCEPTED);
    }
    return successes;
  }

  @Test
  void repeatedOverloadsAtTheMostCallsInFlightCapThemAtWhatWasServed() {
    count(1, 20, ACCEPTED);
    assertThat(count(2, 25, OVERLOADED)).isFalse();
    assertThat(cap()).isEqualTo(NO_CAP);

    assertThat(count(1, 25, OVERLOADED)).isTrue();
    assertThat(cap()).isEqualTo(20);
    assertThat(crowding.delay(19, WAITS, at(now))).isZero();
    assertThat(crowding.delay(20, WAITS, at(now))).isPositive();
  }

  @Test
  void theCapIsBelowTheCrowdThatFailed() {
    count(1, 20, ACCEPTED);
    count(3, 18, OVERLOADED);

    assertThat(cap()).isEqualTo(17);
  }

  @Test
  void overloadsAmongFewCallsOrInAFloodAnd429sCapNothing() {
    crowdPast(3);
    count(1, 20, ACCEPTED);
    count(10, 10, OVERLOADED);
    count(10, 21, THROTTLED);
    paced = false;
    count(10, 21, OVERLOADED);

    assertThat(cap()).isEqualTo(NO_CAP);
  }

  @Test
  void moreCallsAreTriedEverFasterWhileTheySucceed() {
    crowdPast(40);
    int first = successesToTheNextTry();
    assertThat(cap()).isEqualTo(41);

    assertThat(successesToTheNextTry()).isStrictlyBetween(1, first);
    assertThat(cap()).isBetween(43, 50);
  }

  @Test
  void eachTryThatFailsMakesTheNextRarerAndTheCapStays() {
    crowdPast(4);
    List<Integer> successes = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      successes.add(successesToTheNextTry());
      count(1, 5, OVERLOADED);
      assertThat(cap()).isEqualTo(4);
    }

    assertThat(successes).isSorted().allMatch(each -> each <= 200);
    assertThat(successes.get(1)).isGreaterThan(successes.get(0));
  }

  @Test
  void aCapUnderWhichOverloadsGoOnIsDroppedAndNotSoonTriedAgain() {
    crowdPast(20);
    count(2, 5, OVERLOADED);
    assertThat(cap()).isEqualTo(20);
    count(1, 5, OVERLOADED);
    assertThat(cap()).isEqualTo(NO_CAP);

    now = 600;
    crowdPast(20);
    assertThat(cap()).isEqualTo(NO_CAP);
    now = 600.001;
    crowdPast(20);
    assertThat(cap()).isEqualTo(20);
  }

  @Test
  void aCapLapsesOnceNoCallHasReachedItForAWhile() {
    crowdPast(20);
    now = 100;
    count(1, 20, ACCEPTED);
    now = 200;
    count(1, 19, ACCEPTED);
    assertThat(cap()).isEqualTo(20);

    now += crowding.delay(20, WAITS, at(now)) / 1e9 + 1e-6;
    assertThat(now).isLessThan(250);
    assertThat(cap()).isEqualTo(NO_CAP);
  }

  @Test
  void itHoldsCallsThatCannotWaitLongerOnlyOnceThosePastItKeepFailing() {
    crowdPast(20);
    assertThat(crowding.delay(20, QUEUE_FULL, at(now))).isZero();

    assertThat(count(10, 21, OVERLOADED)).isTrue();

    assertThat(crowding.delay(20, QUEUE_FULL, at(now))).isPositive();
    assertThat(crowding.delay(20, NONE, at(now))).isZero();
  }

  @Test
  void aCallIsHeldUntilTheVeryMomentAtWhichTheCapLapses() {
    crowdPast(20);
    long lapses = at(0) + crowding.delay(20, WAITS, at(0));

    assertThat(crowding.cap(lapses - 1)).isEqualTo(20);
    assertThat(crowding.cap(lapses)).isEqualTo(NO_CAP);
  }

  /** An overload under the cap counts twice, and five drop it. */
  @Test
  void aFewSuccessesAtTheCapDoNotMakeUpForOverloadsUnderIt() {
    crowdPast(20);
    count(2, 5, OVERLOADED);
    successesToTheNextTry();
    count(1, 21, OVERLOADED);

    assertThat(cap()).isEqualTo(NO_CAP);
  }

  @ParameterizedTest
  @CsvSource({"7, 19", "8, 20"})
  void aCapThatHasServedEightCallsIsNotBlamedForAnOverload(int served, int cap) {
    crowdPast(20);
    successesToTheNextTry();
    count(1, 21, OVERLOADED);
    count(served, 20, ACCEPTED);
    count(1, 20, OVERLOADED);

    assertThat(cap()).isEqualTo(cap);
  }
}
