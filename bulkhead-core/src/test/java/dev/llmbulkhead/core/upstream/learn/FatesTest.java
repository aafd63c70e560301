package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.ACCEPTED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When the fates of calls are judged, and which guess each is put down to. */
class FatesTest extends LearnerRig {
  private void send20ASecond() {
    for (int i = 0; i < 100; i++) {
      now = i / 20.0;
      end(send(1_000));
    }
    now = 5;
  }

  private void throttleNaming(Meter meter, Feedback.Limit... limits) {
    Send send = send(1_000);
    for (Feedback.Limit limit : limits) {
      hear(send, limit);
    }
    learner.throttled(new Feedback.Throttled(null, meter), send, at(now));
    end(send);
  }

  private long pace() {
    return learner.levels(at(now)).getLast().rate().amount();
  }

  /** Twice its 0.1 s and 20 ms more, against the second that is presumed at first. */
  @Test
  void aQuickErrorTakesTheTimeToAVerdictHalfWayToItsOwn() {
    Send throttled = send(1_000);
    now = 0.1;
    throttle(throttled, 0);
    send(1_000);

    assertThat(learner.untilVerdict(at(now))).isEqualTo(Sends.lasting(0.61));
  }

  @Test
  void aSilentProbeIsJudgedBeforeTheNextCallIsSent() {
    throttle(send(1_000), 600);
    now = 1;
    send(1_000);
    now = 5;

    assertThat(send(1_000).duringPause).isFalse();
  }

  @Test
  void silentCallsAreJudgedBeforeTheCrowdIsAsked() {
    send(1_000);
    now = 1;
    learner.crowdedFor(WAITS, at(now));

    assertThat(learner.untilVerdict(at(now))).isEqualTo(Nanos.FOREVER);
  }

  @Test
  void aSilentSuccessPartsAnErrorFromThoseBeforeIt() {
    throttle(send(10), 0);
    send(1_000);
    Send large = send(1_000);
    now = 10;
    throttle(large, 20);

    assertThat(delay(1_000, NONE)).isPositive();
    assertThat(delay(100, NONE)).as("a call far smaller than the one that failed").isZero();
  }

  @Test
  void aPaceIsDroppedOnceACheckByTheSecondExplainsItsErrors() {
    learner.assume(ChargingRule.OPENAI, List.of(perMinute(REQUESTS, 60)));
    boolean wasPaced = false;
    for (int i = 0; i < 60 && delay(1_000, NONE) == 0; i++) {
      wasPaced = !learner.levels(at(now)).isEmpty();
      if (i % 3 == 0) {
        now += 2;
        end(send(1_000));
      } else {
        throttle(send(1_000), 0);
      }
    }

    assertThat(wasPaced).isTrue();
    assertThat(learner.levels(at(now))).isEmpty();
  }

  @Test
  void aLimitThatIsOnlyGuessedFromRemaindersIsNotSpread() {
    learner.assume(ChargingRule.OPENAI, List.of());
    for (int burst = 0; burst < 6; burst++) {
      now += 2;
      Send first = send(1_000);
      hear(first, Feedback.limit(REQUESTS, -1, 59));
      end(first);
      throttle(send(1_000), 0);
      throttle(send(1_000), 0);
    }

    assertThat(learner.bindingRate(price(1), QuotaCost.NONE, NONE, at(now))).isNull();
  }

  @ParameterizedTest
  @CsvSource({"1, false", "1.001, true"})
  void aCutIsUndoneIfAllCallsWereThenHeldForOverASecond(double held, boolean undone) {
    send20ASecond();
    throttle(send(1_000), 0);
    throttle(send(1_000), 20);
    long cut = pace();
    now += held;
    end(send(1_000));

    assertThat(pace() > 1.1 * cut).isEqualTo(undone);
  }

  /** We send 1,200,000 tokens a minute. A pace starts a tenth below a stated limit. */
  @ParameterizedTest
  @CsvSource({"-1, 540000, 540000", "0, 1000000, 1200000"})
  void ofAMetersLimitsOnlyOneWithNoRemainderSetsThePace(long remaining, long least, long most) {
    send20ASecond();
    for (int i = 0; i < 2; i++) {
      throttleNaming(TOKENS, daily(TOKENS, 50_000), Feedback.limit(TOKENS, 600_000, remaining));
    }

    assertThat(pace()).isBetween(least, most);
  }

  /** The pace is about 240 a minute when the second block comes. */
  @ParameterizedTest
  @CsvSource({"600, true", "6000, false"})
  void blocksAreNoOutageIfWeUseAQuarterOfTheLimitThatTheyName(long limit, boolean upheld) {
    send20ASecond();
    double[][] failUntilAndServeUntil = {{5.1, 10}, {25, 32}, {47, 52}};
    for (double[] until : failUntilAndServeUntil) {
      while (now < until[0]) {
        now += Math.max(0.02, delay(1_000, WAITS));
        throttleNaming(
            REQUESTS,
            Feedback.limit(TOKENS, 9_000_000, 8_000_000),
            Feedback.limit(REQUESTS, limit, limit / 2));
      }
      sendUntil(until[1], ACCEPTED);
    }

    assertThat(delay(1_000, Leeway.OUT_OF_TIME) > 0).isEqualTo(upheld);
  }
}
