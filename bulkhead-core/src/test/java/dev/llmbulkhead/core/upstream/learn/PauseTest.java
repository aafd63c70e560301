package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.OUT_OF_TIME;
import static dev.llmbulkhead.core.upstream.learn.Leeway.QUEUE_FULL;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.shared.QuotaCost;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PauseTest {
  private static final int MANY_WAITERS = 1_000;

  private final Sends sends = new Sends();
  private final Pause pause = new Pause();
  private double now;
  private String tenant;

  private Send send() {
    Send send = sends.next(at(now), 1_000, tenant, 1);
    pause.book(send);
    return send;
  }

  private void fail(Send send, double wait) {
    send.fate = THROTTLED;
    pause.failed(send, Sends.lasting(wait), at(now));
    pause.count(send, at(now));
  }

  private void fail(int calls) {
    IntStream.range(0, calls).forEach(_ -> fail(send(), 0));
  }

  private void serve() {
    pause.count(send(), at(now));
  }

  private double delay(Leeway leeway) {
    return pause.delay(price(1_000), tenant, leeway, MANY_WAITERS, at(now)) / 1e9;
  }

  private boolean isActive() {
    return pause.isActive(at(now));
  }

  @Test
  void aRunOfFailuresHoldsOnlyCallsThatCanWaitAndTheFirstSuccessEndsIt() {
    fail(2);
    assertThat(isActive()).isFalse();
    fail(1);

    assertThat(delay(WAITS)).isPositive().isLessThan(1).isEqualTo(delay(QUEUE_FULL));
    assertThat(delay(NONE) + delay(OUT_OF_TIME)).isZero();
    assertThat(pause.takeNews()).as("news, with no stated wait").isFalse();
    serve();
    assertThat(delay(WAITS)).isZero();
  }

  @Test
  void aCallThatWasSentBeforeItDoesNotEndIt() {
    Send early = send();
    fail(3);
    pause.count(early, at(now));

    assertThat(isActive()).isTrue();
  }

  /** With 1 in 2 failing, 17 in a row are rarer than 1 in 100,000. No run above 20 is chance. */
  @ParameterizedTest
  @CsvSource({"1, 17", "4, 20"})
  void whereFailuresAreUsualItTakesALongerRun(int failuresPerSuccess, int run) {
    for (int i = 0; i < 300; i++) {
      fail(failuresPerSuccess);
      serve();
    }

    fail(run - 1);
    assertThat(isActive()).isFalse();
    fail(1);
    assertThat(isActive()).isTrue();
  }

  @Test
  void outagesDoNotMakeFailuresSeemUsual() {
    for (int i = 0; i < 20; i++) {
      fail(3);
      assertThat(isActive()).isTrue();
      now += 5;
      fail(10);
      serve();
    }
  }

  @Test
  void probesAreBriskAtFirstAndThenComeAtASmallShareOfTheOutagesLength() {
    fail(3);
    List<Double> intervals = new ArrayList<>();
    while (now < 1_000 && intervals.size() < 200) {
      double interval = delay(WAITS);
      assertThat(interval).isLessThanOrEqualTo(Math.max(2, now / 15));
      intervals.add(interval);
      now += interval + 1e-6;
      fail(1);
    }

    assertThat(intervals).isSorted().hasSizeLessThan(100).endsWith(30.0);
  }

  @ParameterizedTest
  @CsvSource({"19, 10, false", "20, 9, false", "20, 10, true"})
  void itRefusesOnlyOnceManyCallsHaveFailedForLong(int calls, int seconds, boolean refuses) {
    fail(calls - 1);
    now = seconds;
    fail(1);

    assertThat(delay(NONE) > 0).isEqualTo(refuses);
  }

  @Test
  void itLapsesOnceNothingHasFailedForAMinute() {
    fail(3);
    now = 60;
    assertThat(isActive()).isTrue();
    now = 61;
    assertThat(isActive()).isFalse();
  }

  @Test
  void aStatedWaitHoldsEveryCallButForProbesAtDoublingIntervals() {
    fail(send(), 100);
    assertThat(pause.takeNews()).isTrue();
    assertThat(pause.takeNews()).isFalse();
    List<Double> intervals = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      assertThat(pause.statedWait(at(now))).isEqualTo(Sends.lasting(100 - now));
      intervals.add(delay(NONE));
      now += delay(NONE);
      fail(1);
    }

    assertThat(intervals).containsExactly(1.0, 2.0, 4.0, 8.0, 16.0, 30.0, 30.0, 9.0);
    assertThat(delay(NONE)).isZero();
  }

  @Test
  void aShortStatedWaitIsProbedHalfWay() {
    fail(send(), 0.5);

    assertThat(delay(NONE)).isEqualTo(0.25);
  }

  @ParameterizedTest
  @CsvSource({"60, 1, 60", "60, 2, 1", "61, 1, 1"})
  void retriesOfTheFailedCallsWaitOutAModerateWait(int wait, int waiting, int delay) {
    fail(send(), wait);

    assertThat(pause.delay(price(1_000), null, WAITS, waiting, at(0)))
        .isEqualTo(Sends.lasting(delay));
  }

  @Test
  void aProbesWaitReplacesTheOldOneButThatOfAnEarlierCallOnlyLengthensIt() {
    Send shorter = send();
    Send longer = send();
    fail(send(), 20);
    fail(shorter, 5);
    assertThat(pause.statedWait(at(0))).isEqualTo(Sends.lasting(20));
    fail(longer, 30);
    assertThat(pause.statedWait(at(0))).isEqualTo(Sends.lasting(30));

    now = 1;
    fail(send(), 0.5);
    assertThat(pause.statedWait(at(1))).isEqualTo(Sends.lasting(0.5));
  }

  @Test
  void aCallUnlikeAllThatFailedIsLetThrough() {
    tenant = "first";
    fail(send(), 20);
    assertThat(pause.delay(price(249), tenant, NONE, 0, at(0))).isZero();
    assertThat(pause.delay(new QuotaCost(1, 250, 50, 200), tenant, NONE, 0, at(0))).isPositive();
    tenant = "second";
    assertThat(delay(NONE)).isZero();

    fail(send(), 20);
    tenant = "third";
    assertThat(delay(NONE)).isPositive();
  }

  @Test
  void aWaitThatProvedFalseIsDoubtedForAWhile() {
    fail(send(), 20);
    pause.takeNews();
    serve();
    assertThat(pause.takeNews()).isTrue();

    now = 300;
    pause.relayed(Sends.lasting(20), at(now));
    fail(send(), 20);
    assertThat(isActive()).isFalse();
    assertThat(pause.takeNews()).isFalse();
    fail(2);
    assertThat(pause.takeNews()).as("news of a run with a stated wait").isTrue();
    now = 320;
    serve();

    now = 600;
    fail(send(), 20);
    assertThat(isActive()).isTrue();
  }

  @Test
  void afterAWaitProvedTrueTheNextIsProbedLaterUntilThatIsForgotten() {
    fail(send(), 20);
    now = 1;
    fail(1);
    now = 20;
    serve();

    fail(send(), 20);
    assertThat(delay(NONE)).isGreaterThan(1);
    now = 1_000;
    fail(send(), 20);
    assertThat(delay(NONE)).isEqualTo(1);
  }

  @Test
  void anotherReplicasWaitHoldsEveryCallUntilItsProbeGetsThrough() {
    pause.relayed(Sends.lasting(1), at(0));

    assertThat(pause.delay(price(1), "any", NONE, 0, at(0))).isEqualTo(Sends.lasting(0.5));
    assertThat(pause.statedWait(at(0))).isEqualTo(Sends.lasting(1));
    assertThat(pause.takeNews()).isFalse();
    pause.relayed(0, at(0));
    assertThat(isActive()).isFalse();
  }

  @Test
  void whatEarlierFailuresHadInCommonIsForgottenAfterASuccess() {
    fail(sends.next(at(0), 10), 0);
    serve();
    fail(send(), 20);

    assertThat(pause.delay(price(100), null, NONE, 0, at(0))).isZero();
  }

  @Test
  void eachWaitThatProvesFalseRenewsTheDoubt() {
    for (now = 0; now <= 1_000; now += 500) {
      fail(send(), 20);
      assertThat(isActive()).isEqualTo(now == 0);
      serve();
    }
  }

  @Test
  void aWaitThatWasSatOutIsNotDoubted() {
    fail(send(), 20);
    now = 20;
    serve();
    fail(send(), 20);

    assertThat(isActive()).isTrue();
  }

  @Test
  void aLongStatedWaitKeepsItFromLapsingUntilThatIsOver() {
    fail(send(), 100);
    now = 99.999;
    assertThat(isActive()).isTrue();
    now = 100;
    assertThat(isActive()).isFalse();
  }

  @Test
  void whenAStatedWaitIsOverOneCallGoesAheadOfThoseThatCanWait() {
    fail(send(), 20);
    now = 20;
    assertThat(delay(WAITS)).isZero();
    send();

    assertThat(delay(WAITS)).isEqualTo(2);
    assertThat(delay(NONE)).isZero();
  }

  @ParameterizedTest
  @CsvSource({"19, 600, 4", "19, 600.001, 1", "20, 1, 1"})
  void aProbeThatFailsWithinAWaitProvesItTrueForTenMinutes(
      int probedAt, double later, int firstProbe) {
    fail(send(), 20);
    now = probedAt;
    fail(1);
    now = 20;
    serve();
    now = probedAt + later;
    fail(send(), 20);

    assertThat(delay(NONE)).isEqualTo(firstProbe);
  }

  @Test
  void aDoubtEndsAfterTenMinutesThoughEarlierCallsWereServedMeanwhile() {
    fail(send(), 20);
    serve();
    now = 500;
    Send earlier = send();
    pause.failed(send(), Sends.lasting(20), at(now));
    pause.count(earlier, at(now));

    now = 600;
    pause.relayed(Sends.lasting(20), at(now));
    assertThat(isActive()).isTrue();
  }

  @Test
  void aRunIsNoNewsOnceItsStatedWaitIsOver() {
    fail(send(), 20);
    serve();
    pause.takeNews();
    fail(send(), 20);
    now = 20;
    fail(2);

    assertThat(isActive()).isTrue();
    assertThat(pause.takeNews()).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"0.25, false", "0.251, true"})
  void aRunThatIsOverByTheFirstProbeWasChanceSoTheNextMustBeLonger(double lasted, boolean pauses) {
    fail(3);
    now = lasted;
    fail(1);
    serve();
    fail(3);

    assertThat(isActive()).isEqualTo(pauses);
  }
}
