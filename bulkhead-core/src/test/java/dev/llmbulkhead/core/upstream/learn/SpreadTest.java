package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.QUEUE_FULL;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.ACCEPTED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.OVERLOADED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A limit of 60 requests a minute, which may be checked as one a second. */
class SpreadTest {
  private static final Rate RATE = perMinute(REQUESTS, 60);

  private final Sends sends = new Sends();
  private final Spread spread = new Spread();
  private double now;
  private int timesShown;
  private Meter named;

  private void send(Send.Fate fate) {
    Send send = sends.next(at(now), 100);
    spread.book(send);
    send.fate = fate;
    send.named = fate == THROTTLED ? named : null;
    timesShown += spread.count(send, at(now)) ? 1 : 0;
  }

  /** Sends bursts of which only the first call is served. */
  private void bursts(int bursts, Send.Fate ofTheRest) {
    for (int i = 0; i < bursts; i++) {
      now += 2;
      send(ACCEPTED);
      IntStream.range(0, 4).forEach(_ -> send(ofTheRest));
    }
  }

  private boolean holds(Leeway leeway) {
    return spread.delay(leeway, at(now)) > 0;
  }

  @Test
  void aConfiguredRateIsSpreadForCallsThatCanWait() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    assertThat(holds(WAITS)).isFalse();
    bursts(1, ACCEPTED);

    assertThat(spread.delay(WAITS, at(now)) / 1e9).isBetween(1.0, 1.1);
    assertThat(holds(NONE)).isFalse();
    spread.follow(RATE, ChargingRule.OPENAI, true);
    assertThat(holds(WAITS)).as("after the same rate again").isTrue();
    spread.follow(RATE, ChargingRule.SETTLED, true);
    assertThat(holds(WAITS)).as("under a rule with no such check").isFalse();
  }

  @Test
  void onceTheCheckIsShownNoCallIsSentIntoItAtItsTimeout() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    bursts(1, ACCEPTED);
    assertThat(holds(Leeway.OUT_OF_TIME)).as("while it is a guess").isFalse();

    bursts(5, THROTTLED);
    now += 600;
    send(ACCEPTED);
    assertThat(holds(Leeway.OUT_OF_TIME)).isTrue();
    assertThat(holds(NONE)).isFalse();

    now += 3_600;
    send(ACCEPTED);
    assertThat(holds(Leeway.OUT_OF_TIME)).as("once that is forgotten").isFalse();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void fewErrorsShowTheCheckOnlyIfTheyNameRequests(boolean nameRequests) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    named = nameRequests ? REQUESTS : Meter.TOKENS;
    for (int i = 0; i < 20; i++) {
      bursts(1, ACCEPTED);
      send(THROTTLED);
    }

    assertThat(timesShown).isEqualTo(nameRequests ? 1 : 0);
  }

  @Test
  void aFullQueueIsLetThroughAsABurstButNotAsALastingOverload() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    List<Boolean> held = new ArrayList<>();
    for (double second : new double[] {0, 1.1, 2.2, 10}) {
      now = second;
      send(ACCEPTED);
      assertThat(holds(WAITS)).isTrue();
      held.add(holds(QUEUE_FULL));
    }

    assertThat(held).containsExactly(false, false, true, false);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aReportedRateHoldsNobodyUntilBurstsKeepFailing(boolean windowed) {
    spread.follow(RATE, windowed ? ChargingRule.AZURE : ChargingRule.OPENAI, false);
    bursts(5, ACCEPTED);
    bursts(5, OVERLOADED);
    assertThat(holds(WAITS)).isFalse();
    assertThat(spread.isUpheld(at(now))).isFalse();

    bursts(5, THROTTLED);
    assertThat(holds(NONE)).isTrue();
    assertThat(spread.isUpheld(at(now))).isTrue();

    now += 600;
    bursts(1, ACCEPTED);
    assertThat(holds(NONE)).isFalse();
    assertThat(holds(WAITS)).isTrue();
    bursts(5, THROTTLED);
    assertThat(timesShown).isEqualTo(1);
  }

  @Test
  void anOutageIsNoSuchCheck() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    send(ACCEPTED);
    now = 2;
    IntStream.range(0, 50).forEach(_ -> send(THROTTLED));

    assertThat(holds(NONE)).isFalse();
  }

  @Test
  void itIsDismissedWhenCallsThatKeepToItFailToo() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    bursts(5, THROTTLED);
    now += 2;
    send(THROTTLED);
    assertThat(holds(NONE)).as("after one").isTrue();

    for (int i = 0; i < 3; i++) {
      now += 2;
      send(THROTTLED);
    }
    assertThat(holds(NONE)).isFalse();
  }

  @Test
  void callsThatCannotWaitDoNotMakeABurstALastingOverload() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    send(ACCEPTED);
    holds(WAITS);
    now = 100;
    send(ACCEPTED);

    assertThat(holds(WAITS)).isTrue();
    assertThat(holds(QUEUE_FULL)).isFalse();
  }

  @Test
  void burstsThatFailOnlyNowAndThenShowNoCheck() {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    for (int i = 0; i < 500; i++) {
      send(i % 4 == 3 ? THROTTLED : ACCEPTED);
    }

    assertThat(timesShown).isZero();
  }

  private void showTheCheck() {
    send(ACCEPTED);
    IntStream.range(0, 20).forEach(_ -> send(THROTTLED));
  }

  @ParameterizedTest
  @CsvSource({"2, false", "2.001, true"})
  void aBurstLastsTwoSecondsAtMost(double second, boolean held) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    send(ACCEPTED);
    holds(WAITS);
    now = second;
    send(ACCEPTED);

    assertThat(holds(QUEUE_FULL)).isEqualTo(held);
  }

  @ParameterizedTest
  @CsvSource({"1, true", "1.001, false"})
  void aLullOfMoreThanASecondStartsANewBurst(double lull, boolean held) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    send(ACCEPTED);
    now = spread.delay(WAITS, at(now)) / 1e9 + lull;
    send(ACCEPTED);
    holds(WAITS);

    assertThat(holds(QUEUE_FULL)).isEqualTo(held);
  }

  @ParameterizedTest
  @CsvSource({"3599, true, 1", "3600, false, 2"})
  void aCheckThatWasShownIsRememberedForAnHour(int second, boolean held, int times) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    showTheCheck();
    now = second;
    send(ACCEPTED);
    assertThat(holds(Leeway.OUT_OF_TIME)).isEqualTo(held);

    showTheCheck();
    assertThat(timesShown).isEqualTo(times);
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "1.001, 0"})
  void errorsShowTheCheckOnlyWithinASecondOfACallThatWasServed(double second, int times) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    send(ACCEPTED);
    now = second;
    IntStream.range(0, 20).forEach(_ -> send(THROTTLED));

    assertThat(timesShown).isEqualTo(times);
  }

  @ParameterizedTest
  @CsvSource({"0.999, true", "1, false"})
  void errorsASecondAfterTheLastOverrunCountAgainstIt(double second, boolean upheld) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    showTheCheck();
    for (int i = 0; i < 5; i++) {
      Send late = sends.next(at(second), 100);
      late.fate = THROTTLED;
      spread.count(late, at(second));
    }

    assertThat(spread.isUpheld(at(second))).isEqualTo(upheld);
  }

  @ParameterizedTest
  @CsvSource({"2, 1", "8, 0"})
  void whereOneInTwentyFailsAnywayBurstsMustFailFarMoreOften(int nth, int times) {
    spread.follow(RATE, ChargingRule.OPENAI, true);
    named = REQUESTS;
    for (int i = 0; i < 200; i++, now += 2) {
      send(i % 20 == 19 ? THROTTLED : ACCEPTED);
    }
    IntStream.range(0, 200).forEach(i -> send(i % nth == 1 ? THROTTLED : ACCEPTED));

    assertThat(timesShown).isEqualTo(times);
  }
}
