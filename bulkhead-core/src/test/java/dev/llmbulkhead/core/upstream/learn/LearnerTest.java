package dev.llmbulkhead.core.upstream.learn;

import static dev.llmbulkhead.core.upstream.learn.Leeway.NONE;
import static dev.llmbulkhead.core.upstream.learn.Leeway.QUEUE_FULL;
import static dev.llmbulkhead.core.upstream.learn.Leeway.WAITS;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.ACCEPTED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.OVERLOADED;
import static dev.llmbulkhead.core.upstream.learn.Send.Fate.THROTTLED;
import static dev.llmbulkhead.core.upstream.learn.Sends.at;
import static dev.llmbulkhead.core.upstream.learn.Sends.perMinute;
import static dev.llmbulkhead.core.upstream.learn.Sends.price;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Reported limits, and how the parts of an upstream's learning work together. */
class LearnerTest extends LearnerRig {
  @Test
  void aRemainderIsLessWhatWasSentAndCorrectedSinceAndPlusTheRefill() {
    Send read = send(1_000);
    now = 1;
    learner.ended(send(5_000), new QuotaCost(0, -2_000, -2_000, 0), at(now));
    learner.dismiss(send(700), at(now));
    now = 2;

    assertThat(hear(read, 30_000)).isEqualTo(30_000 - 3_000 + 2_000);
  }

  @Test
  void betweenRepliesItFollowsOurChargesRefundsAndCancellations() {
    call(1_000, 30_000);
    Send served = send(5_000);
    Send unsent = send(2_000);
    learner.dismiss(send(60_001), at(now));
    assertThat(left()).isEqualTo(23_000);

    learner.ended(served, new QuotaCost(0, -500, -500, 0), at(now));
    learner.dismiss(unsent, at(now));
    learner.dismiss(unsent, at(now));
    assertThat(left()).isEqualTo(25_500);
  }

  @Test
  void aCancellationThatARemainderHasTakenInIsNotRefundedAgain() {
    Send send = send(1_000);
    hear(send, 30_000);
    learner.dismiss(send, at(now));

    assertThat(left()).isEqualTo(30_000);
  }

  @Test
  void outputThatIsYetToBeProducedIsNotInTheRemainder() {
    learner.assume(ChargingRule.ANTHROPIC, List.of());
    Send send = learner.send(new QuotaCost(1, 1_500, 1_000, 500), null, at(now));

    assertThat(hear(send, Feedback.limit(OUTPUT_TOKENS, 8_000, 4_000))).isEqualTo(3_500);
    assertThat(hear(send, Feedback.limit(INPUT_TOKENS, 8_000, 4_000))).isEqualTo(4_000);
  }

  @Test
  void amongCallsThatLeftTogetherTheLowestRemainderCounts() {
    call(1_000, 29_000);
    now = 1;
    List<Send> crowd = List.of(send(1_000), send(1_000), send(1_000));

    assertThat(hear(crowd.get(2), 29_000))
        .as("the others may not be in it")
        .isBetween(27_000L, 27_001L);
    assertThat(hear(crowd.get(0), 26_000)).isEqualTo(26_000);
    assertThat(hear(crowd.get(1), 28_000)).isEqualTo(26_000);
    now = 2;
    assertThat(hear(send(1_000), 28_000)).isEqualTo(28_000);
  }

  @Test
  void theReplyOfACallSentWellBeforeTheLatestIsOutOfDate() {
    Send early = send(1_000);
    now = 0.5;
    call(1_000, 30_000);

    assertThat(learner.read(Feedback.limit(TOKENS, 60_000, 0), early, at(now))).isNull();
  }

  @Test
  void aLimitWithNoRemainderIsKeptByOurOwnCountAcrossChanges() {
    assertThat(hear(send(1_000), -1)).isEqualTo(59_000);
    assertThat(hear(send(1_000), Feedback.limit(TOKENS, 90_000, -1))).isEqualTo(88_000);
    assertThat(hear(send(1_000), Feedback.limit(TOKENS, 30_000, -1))).isEqualTo(30_000);

    now = 120;
    assertThat(learner.levels(at(now))).hasSize(1);
    now = 121;
    assertThat(learner.levels(at(now))).isEmpty();
  }

  @Test
  void aRemainderWithNoLimitIsOfTheConfiguredRateOrElseOfTheMostSeen() {
    learner.assume(ChargingRule.SETTLED, List.of(perMinute(TOKENS, 90_000)));
    Send send = send(1_000);
    hear(send, Feedback.limit(TOKENS, -1, 5_000));
    hear(send, Feedback.limit(INPUT_TOKENS, -1, 5_000));

    assertThat(learner.levels(at(now)))
        .map(level -> level.rate().amount())
        .containsExactly(90_000L, 6_000L);
  }

  @Test
  void limitsOfOneMeterAreKeptApartByTheOrderOfTheirPeriod() {
    Send send = send(1);
    for (int seconds : new int[] {1, 30, 60, 3_600, 86_400}) {
      hear(
          send, Feedback.limit(REQUESTS, 10L * seconds, 5).withPeriod(Duration.ofSeconds(seconds)));
    }

    assertThat(learner.levels(at(now)))
        .map(level -> level.rate().period().toSeconds())
        .containsExactly(1L, 60L, 3_600L, 86_400L);
  }

  @Test
  void aCallThatCanWaitLeavesACushionAndSoDoAllAfterARefusal() {
    call(1_000, 0);
    assertThat(statedWait(2_000, NONE)).isEqualTo(2);
    assertThat(statedWait(2_000, WAITS)).isEqualTo(8).isEqualTo(statedWait(2_000, QUEUE_FULL));
    assertThat(learner.statedWait(price(2_000), price(500), null, WAITS, at(now)))
        .isEqualTo(Sends.lasting(8.5));
    assertThat(statedWait(60_000, NONE)).isEqualTo(60);
    assertThat(delay(60_001, WAITS)).as("waiting cannot help").isZero();
    assertThat(learner.bindingRate(price(2_000), QuotaCost.NONE, NONE, at(now)))
        .isEqualTo(perMinute(TOKENS, 60_000));

    Send refused = send(2_000);
    hear(refused, 0);
    throttle(refused, 0);
    assertThat(statedWait(2_000, NONE)).isEqualTo(statedWait(2_000, WAITS));
    now = 301;
    call(1_000, 0);
    assertThat(statedWait(2_000, NONE)).isEqualTo(2);
  }

  @Test
  void inAWindowTheCushionGrowsWithWhatNoRemainderHasTakenIn() {
    learner.assume(ChargingRule.GEMINI, List.of());
    Send send = send(1_000);
    hear(send, Feedback.limit(TOKENS, 100_000, 30_000).withReset(Duration.ofSeconds(40)));
    hear(send, Feedback.limit(REQUESTS, 100, 2).withReset(Duration.ofSeconds(40)));
    assertThat(statedWait(25_000, WAITS)).isZero();
    assertThat(statedWait(25_500, WAITS)).isEqualTo(41);

    send(20_000);
    assertThat(statedWait(5_000, WAITS)).isZero();
    assertThat(statedWait(5_500, WAITS)).isEqualTo(41);
    assertThat(statedWait(10_000, NONE)).isZero();
    now = 41;
    assertThat(left()).isEqualTo(100_000);
  }

  @Test
  void onlyAWaitThatNoReplyCanShortenIsSure() {
    Send running = send(1_000);
    hear(running, 0);
    assertThat(learner.leastWait(price(500), null, at(now))).isZero();

    end(running);
    assertThat(learner.leastWait(price(500), null, at(now))).isEqualTo(Sends.lasting(0.5));
  }

  /** Each figure is a remainder, a stated wait, and the pause that follows. */
  @ParameterizedTest
  @CsvSource({"1400, 9, 0", "1400, 10, 10", "1500, 1, 1", "-1, 1, 1"})
  void aWaitThatTheRemainderExplainsPausesNobody(long remaining, int wait, int pause) {
    Send send = send(1_000);
    hear(send, remaining);
    throttle(send, wait);

    assertThat(learner.pauseLeft(at(now))).isEqualTo(Sends.lasting(pause));
    assertThat(learner.isWary(at(now))).isEqualTo(pause > 0);
    assertThat(learner.pauseNews(at(now))).isEqualTo(pause > 0 ? Sends.lasting(pause) : -1);
    assertThat(learner.pauseNews(at(now))).isEqualTo(-1);
  }

  @Test
  void aSpentLimitIsProbedAtDoublingIntervalsUpToAboutAMinute() {
    hear(send(1_000), daily(TOKENS, 0));
    List<Double> intervals = new ArrayList<>();
    for (int i = 0; i < 8; i++) {
      intervals.add(delay(1_000, NONE));
      now += intervals.getLast();
      learner.dismiss(send(1_000), at(now));
    }

    assertThat(intervals).containsExactly(1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 62.0, 62.0);
  }

  @Test
  void aLimitThatKeepsProvingRightIsProbedRarelyUntilItSurprisesOrFalls() {
    for (now = 0; now < 10; now++) {
      hear(send(1_000), daily(TOKENS, 50_000 - 1_000 * (long) now));
    }
    assertThat(delay(90_000, NONE)).isGreaterThan(60);
    hear(send(1_000), daily(TOKENS, 20_000));
    assertThat(delay(90_000, NONE)).isGreaterThan(60);

    now++;
    hear(send(1_000), Feedback.limit(TOKENS, 99_000, 19_000).withPeriod(Duration.ofDays(1)));
    assertThat(delay(90_000, NONE)).isEqualTo(1);
  }

  @Test
  void aProbeThatIsServedDisprovesALimitUntilA429BearsItOut() {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;
    end(send(1_000));
    assertThat(delay(1_000, WAITS)).isZero();
    assertThat(learner.levels(at(now))).isEmpty();

    now = 1.5;
    Send refused = send(1_000);
    hear(refused, daily(TOKENS, 0));
    throttle(refused, 0);
    assertThat(delay(1_000, NONE)).isPositive();
  }

  @Test
  void aProbeWhoseReplyShowsTheRoomForItDisprovesNothing() {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;
    Send probe = send(1_000);
    hear(probe, daily(TOKENS, 500));
    end(probe);

    assertThat(left()).isEqualTo(500);
  }

  @ParameterizedTest
  @CsvSource({"300, false", "100, true", "0, true"})
  void aProbeThatLeavesLittleDisprovesOnlyARemainderThatIsStuckOrSpent(
      long afterProbe, boolean disproved) {
    hear(send(1_000), daily(TOKENS, 100));
    now = 1;
    Send probe = send(1_000);
    hear(probe, daily(TOKENS, afterProbe));
    end(probe);

    assertThat(learner.levels(at(now)).isEmpty()).isEqualTo(disproved);
  }

  @Test
  void aLongProbeIsJudgedByItsOwnRemainderAndNotByLaterOnes() {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;
    Send probe = send(1_000);
    hear(probe, daily(TOKENS, 5_000));
    now = 2;
    hear(send(4_900), daily(TOKENS, 100));
    end(probe);

    assertThat(delay(1_000, WAITS)).isPositive();
  }

  @Test
  void aCallThatNearlyFittedIsNoProbe() {
    hear(send(1_000), daily(TOKENS, 600));
    now = 1;
    end(send(1_000));

    assertThat(delay(1_000, NONE)).isEqualTo(2);
  }

  @Test
  void outputTakesSeveralProbesAsACallCanStartOnTheLastOfIt() {
    var output = new QuotaCost(1, 1_000, 0, 1_000);
    hear(send(0), daily(OUTPUT_TOKENS, 0));
    for (now = 1; now <= 3; now++) {
      assertThat(learner.levels(at(now))).hasSize(1);
      end(learner.send(output, null, at(now)));
    }

    assertThat(learner.levels(at(now))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({"TOKENS, 60000, true", "TOKENS, 4000, true", "INPUT_TOKENS, 4000, false"})
  void aRemainderThatLeapsDownAndUpAgainIsNotBelievedUnlessRoundingExplainsIt(
      Meter meter, long limit, boolean disproved) {
    for (long remaining : new long[] {limit, limit, 0, limit}) {
      now++;
      assertThat(learner.levels(at(now))).hasSize(now == 1 ? 0 : 1);
      hear(send(0), Feedback.limit(meter, limit, remaining));
    }

    assertThat(learner.levels(at(now)).isEmpty()).isEqualTo(disproved);
  }

  @Test
  void aProbesSilenceEndsAPauseOnceAnErrorWouldHaveCome() {
    Send throttled = send(1_000);
    now = 0.1;
    throttle(throttled, 600);
    now += delay(1_000, NONE);
    send(1_000);

    double silence = delay(1_000, NONE);
    assertThat(silence).isBetween(0.2, 1.0);
    assertThat(learner.pauseLeft(at(now + silence - 0.001))).isPositive();
    assertThat(learner.pauseLeft(at(now + silence))).isZero();
  }

  @Test
  void whereErrorsAreSlowSilenceMustLastLonger() {
    Send throttled = send(1_000);
    now = 0.9;
    throttle(throttled, 600);
    now += delay(1_000, NONE);
    send(1_000);

    assertThat(delay(1_000, NONE)).isCloseTo(1.82, within(0.001));
  }

  @Test
  void errorsThatComeAfterTheirCallsWereTakenForAcceptedStillCount() {
    List<Send> slow = List.of(send(1_000), send(1_000), send(1_000));
    now = 30;
    assertThat(delay(1_000, WAITS)).isZero();
    slow.forEach(send -> learner.overloaded(send, at(now)));

    assertThat(delay(1_000, WAITS)).isPositive();
  }

  @Test
  void quickErrorsBehindSlowSuccessesAreNoOutage() {
    List<Send> failing = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      send(1_000);
      failing.addAll(List.of(send(1_000), send(1_000)));
    }
    failing.forEach(send -> throttle(send, 0));
    learner.dismiss(send(1_000), at(now));
    now = 2;

    assertThat(delay(1_000, WAITS)).isZero();
  }

  @Test
  void aSurgeOf429sThatStateALimitSetsAPaceByIt() {
    for (now = 0; now < 5; now += 0.05) {
      end(send(1_000));
    }
    for (int i = 0; i < 2; i++) {
      Send send = send(1_000);
      hear(send, Feedback.limit(TOKENS, 600_000, -1));
      learner.throttled(new Feedback.Throttled(null, TOKENS), send, at(now));
    }
    end(send(900));

    assertThat(delay(1_000, WAITS)).isCloseTo(0.1, within(0.001));
    assertThat(learner.isWary(at(now))).isTrue();
    assertThat(learner.bindingRate(price(1), QuotaCost.NONE, WAITS, at(now)).amount())
        .isBetween(540_000L, 541_000L);
    assertThat(learner.bindingRate(price(1), QuotaCost.NONE, NONE, at(now))).isNull();
    assertThat(learner.levels(at(now)))
        .map(QuotaStats.Level::rate)
        .contains(learner.bindingRate(price(1), QuotaCost.NONE, WAITS, at(now)));
  }

  @Test
  void aReportedRateOfRequestsIsSpreadOnceBurstsKeepFailingButNotThroughAnOutage() {
    learner.assume(ChargingRule.OPENAI, List.of());
    for (int burst = 0; burst < 6; burst++) {
      now += 2;
      Send first = send(1_000);
      hear(first, Feedback.limit(REQUESTS, 60, 59));
      end(first);
      throttle(send(1_000), 0);
      throttle(send(1_000), 0);
    }
    assertThat(learner.bindingRate(price(1), QuotaCost.NONE, NONE, at(now)))
        .isEqualTo(perMinute(REQUESTS, 60));
    assertThat(delay(1_000, NONE)).isBetween(1.0, 1.1);

    for (int i = 0; i < 32; i++) {
      now += 1.05;
      Send send = send(1_000);
      learner.overloaded(send, at(now));
      end(send);
    }
    assertThat(learner.bindingRate(price(1), QuotaCost.NONE, NONE, at(now))).isNull();
  }

  @ParameterizedTest
  @CsvSource({"true, 10", "false, 30"})
  void aBlockOf429sIsAWindowsEndButOneOfOverloadsIsNot(boolean throttled, double atMost) {
    for (now = 0; now < 5; now += 0.05) {
      end(send(1_000));
    }
    Send.Fate failure = throttled ? THROTTLED : OVERLOADED;
    sendUntil(5.1, failure);
    sendUntil(10, ACCEPTED);
    sendUntil(25, failure);
    sendUntil(25.1, ACCEPTED);

    assertThat(learner.levels(at(now)).getFirst().rate().amount() / 60.0)
        .isBetween(atMost / 3, atMost);
  }

  @Test
  void remaindersThatFallByLessThanOurPriceLowerWhatIsBooked() {
    for (int i = 0; i < 100; i++, now += 0.1) {
      call(1_000, 30_000);
    }
    long before = left();
    send(1_000);

    assertThat(before - left()).isBetween(100L, 150L);
  }

  @Test
  void theRemainderOfACallThatWasTurnedAwayDoesNot() {
    Send refused = send(1_000);
    hear(refused, 60_000);
    learner.dismiss(refused, at(now));
    send(1_000);

    assertThat(left()).isEqualTo(59_000);
  }

  @Test
  void aLimitWithNoRemainderCountsFromTheCallThatStatedIt() {
    send(5_000);

    assertThat(hear(send(1_000), -1)).isEqualTo(59_000);
  }

  @ParameterizedTest
  @CsvSource({"true, 60", "false, 20"})
  void anEarlyResetShortensABucketsPeriodButNotAWindows(boolean windowed, long period) {
    learner.assume(windowed ? ChargingRule.GEMINI : ChargingRule.SETTLED, List.of());
    for (int reset : new int[] {30, 10}) {
      hear(send(1), Feedback.limit(TOKENS, 60_000, 30_000).withReset(Duration.ofSeconds(reset)));
    }

    assertThat(learner.levels(at(now)).getFirst().rate().period()).hasSeconds(period);
  }

  @Test
  void aHigherRemainderFromTheSameCrowdCountsOnlyUnderANewLimit() {
    List<Send> crowd = List.of(send(1_000), send(1_000), send(1_000));
    hear(crowd.get(0), 20_000);

    assertThat(hear(crowd.get(1), 30_000)).isLessThanOrEqualTo(20_000);
    assertThat(hear(crowd.get(2), Feedback.limit(TOKENS, 90_000, 60_000))).isGreaterThan(55_000);
  }

  @Test
  void theOutputOfEndedCallsIsInTheRemainder() {
    learner.assume(ChargingRule.ANTHROPIC, List.of());
    end(learner.send(new QuotaCost(1, 500, 0, 500), null, at(now)));
    now = 1;

    assertThat(hear(send(0), Feedback.limit(OUTPUT_TOKENS, 8_000, 4_000))).isEqualTo(4_000);
  }

  @Test
  void theConfiguredRequestsAMinuteAreSpreadWhateverIsReported() {
    learner.assume(
        ChargingRule.OPENAI,
        List.of(
            perMinute(TOKENS, 60),
            new Rate(REQUESTS, 9, Duration.ofSeconds(1), 9),
            new Rate(REQUESTS, 900, Duration.ofDays(1), 900),
            perMinute(REQUESTS, 60)));
    Send send = send(1);
    assertThat(delay(1, WAITS)).isBetween(1.0, 1.1);

    hear(send, Feedback.limit(REQUESTS, 6_000, 5_999));
    assertThat(delay(1, WAITS)).isBetween(1.0, 1.1);
  }

  @Test
  void aStatedWaitIsPassedOnOnlyToCallsThatItHolds() {
    throttle(send(1_000), 20);
    assertThat(statedWait(1_000, NONE)).isEqualTo(20);
    assertThat(statedWait(1, NONE)).isZero();

    learner.relayed(0, at(now));
    assertThat(statedWait(1_000, NONE)).isZero();
  }

  @Test
  void aCallThatMayGoAsAProbeIsToldNoWait() {
    hear(send(1_000), daily(TOKENS, 0));
    now = 1;

    assertThat(statedWait(1_000, NONE)).isZero();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aProbeIsServedWithNoRoomIfItsReplySaysNothingOrThatNothingIsLeft(boolean replies) {
    hear(send(1_000), daily(TOKENS, 1_000));
    send(1_000);
    now = 1;
    Send probe = send(1_000);
    if (replies) {
      hear(probe, daily(TOKENS, 0));
    }
    end(probe);

    assertThat(learner.levels(at(now))).isEmpty();
  }

  @Test
  void aProbeThatLeavesDoubtIsSoonRepeated() {
    var output = new QuotaCost(1, 1_000, 0, 1_000);
    hear(send(0), daily(OUTPUT_TOKENS, 0));
    now = 1;
    end(learner.send(output, null, at(now)));

    assertThat(learner.delay(output, QuotaCost.NONE, null, NONE, at(now))).isEqualTo(Nanos.SECOND);
  }

  @Test
  void aLimitWithARemainderDoesNotSetThePaceButUsageMovesIt() {
    sendUntil(5, ACCEPTED);
    for (int i = 0; i < 2; i++) {
      Send send = send(1_000);
      hear(send, Feedback.limit(TOKENS, 600_000, 500_000));
      learner.throttled(new Feedback.Throttled(null, TOKENS), send, at(now));
    }
    learner.ended(send(0), price(40_000), at(now));

    assertThat(delay(1, WAITS)).as("at a little below 50,000 a second").isBetween(0.8, 1.1);
  }

  @Test
  void overloadsPastANumberOfCallsAtOnceHoldTheNextUntilOneEnds() {
    var running = new ArrayDeque<Send>();
    for (; now < 60; now += 0.03) {
      while (!running.isEmpty() && running.getFirst().time <= at(now - 2)) {
        end(running.removeFirst());
      }
      boolean goes = delay(1_000, WAITS) == 0 && learner.crowdedFor(WAITS, at(now)) == 0;
      if (goes && running.size() < 20) {
        running.add(send(1_000));
      } else if (goes) {
        Send tooMany = send(1_000);
        learner.overloaded(tooMany, at(now));
        end(tooMany);
      }
    }
    assertThat(learner.slotCap(at(now))).isBetween(20, 21);

    IntStream.range(0, 21).forEach(_ -> send(1_000));
    assertThat(learner.crowdedFor(WAITS, at(now))).isGreaterThan(Nanos.MINUTE);
  }

  @Test
  void aSilentProbeEndsAPauseForWhoeverAsksNext() {
    throttle(send(1_000), 600);
    now = 1;
    send(1_000);

    assertThat(learner.leastWait(price(1_000), null, at(1.9))).isZero();
  }

  @Test
  void theEndOfAPauseIsNewsAsSoonAsItsProbeIsServed() {
    throttle(send(1_000), 600);
    learner.pauseNews(at(now));
    now = 1;
    end(send(1_000));

    assertThat(learner.pauseNews(at(now))).isZero();
  }

  @Test
  void aLongCallsResetIsCountedFromEitherEndAndAKnownPeriodIsKept() {
    Send send = send(1);
    now = 20;
    hear(send, Feedback.limit(TOKENS, 60_000, 30_000).withReset(Duration.ofSeconds(10)));
    hear(send(1), Feedback.limit(REQUESTS, 100, 50).withPeriod(Duration.ofDays(1)));
    hear(send(1), Feedback.limit(REQUESTS, 100, 49));
    hear(send(1), Feedback.limit(INPUT_TOKENS, 60_000, 30_000).withReset(Duration.ofSeconds(10)));

    assertThat(learner.levels(at(now)))
        .map(level -> level.rate().period().toSeconds())
        .containsExactly(60L, 86_400L, 20L);
  }
}
