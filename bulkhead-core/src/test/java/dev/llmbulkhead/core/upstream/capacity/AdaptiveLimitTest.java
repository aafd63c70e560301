package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.rate.Nanos.SECOND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** At the ceiling, two rounds of slow calls make a firm limit. That shows what was timed. */
class AdaptiveLimitTest {
  private static final int NONE_FOUND = Integer.MAX_VALUE;
  private static final TokenUsage FIRST_TOKEN = TokenUsage.of(0, 1);

  private int ceiling = 8;
  private final AdaptiveLimit limit = new AdaptiveLimit(() -> ceiling);
  private long now = 100 * SECOND;

  private Flight send() {
    return limit.send(0, now);
  }

  private List<Flight> open(int calls) {
    return Stream.generate(this::send).limit(calls).toList();
  }

  private void end(Flight flight, TokenUsage usage, boolean served) {
    limit.finished(flight, usage, served, now);
    limit.ended(flight);
  }

  /** Plays streams one after another. */
  private void stream(int calls, int secondsToFirstToken, int secondsAfter) {
    for (int i = 0; i < calls; i++) {
      Flight flight = send();
      limit.progressed(flight, TokenUsage.of(10, 0), now);
      now += secondsToFirstToken * SECOND;
      limit.progressed(flight, FIRST_TOKEN, now);
      now += secondsAfter * SECOND;
      limit.progressed(flight, TokenUsage.of(0, 50), now);
      end(flight, TokenUsage.of(0, 100), true);
    }
  }

  private void fail(long nanos) {
    Flight flight = send();
    now += nanos;
    end(flight, null, false);
  }

  /** Finds a limit of 4, under which one stream may lack its first output. */
  private void findALimit(int streams) {
    List<Flight> dropped = open(4);
    List<Flight> kept = open(3);
    stream(10, 5, 20);
    dropped.forEach(limit::ended);
    stream(5, 1, 20);
    kept.forEach(limit::ended);
    stream(streams - 15, 1, 20);
    assertThat(limit.found()).isEqualTo(4);
  }

  @ParameterizedTest
  @EnumSource
  void theFirstGuessHoldsOnlyCallsThatCanWait(Leeway leeway) {
    open(31);
    assertThat(limit.holds(leeway)).isFalse();
    Flight last = send();
    assertThat(limit.holds(leeway)).isEqualTo(leeway == Leeway.WAITS);
    assertThat(limit.found()).isEqualTo(NONE_FOUND);
    limit.ended(last);
    assertThat(limit.holds(leeway)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"8, 0, true", "9, 0, false", "8, 1, false"})
  void aLimitIsFirmAtTheCeilingUnlessCallsAreWaiting(int configured, int waiting, boolean firm) {
    ceiling = configured;
    limit.waiting(waiting);
    open(7);
    stream(10, 5, 20);
    assertThat(limit.holds(Leeway.WAITS)).isTrue();
    assertThat(limit.holds(Leeway.NONE)).isEqualTo(firm);
  }

  @Test
  void aRoundIsFiveCallsAndATenthOfThoseInFlight() {
    ceiling = 30;
    open(29);
    stream(15, 5, 20);
    assertThat(limit.found()).isEqualTo(NONE_FOUND);
    stream(1, 5, 20);
    assertThat(limit.found()).isEqualTo(15);
  }

  @Test
  void theTimeAfterTheFirstOutputDecidesHowDeepTheCutIs() {
    open(7);
    // A call ends every 5 s, so two in flight would take 8 s and wait 2 s.
    stream(10, 32, 8);
    assertThat(limit.found()).isEqualTo(2);
  }

  @Test
  void whatIsFoundStaysUnderACeilingThatIsLowered() {
    findALimit(15);
    ceiling = 3;
    assertThat(limit.found()).isEqualTo(3);
  }

  @Test
  void aFreshOneKnowsNoLimit() {
    findALimit(15);
    assertThat(limit.afresh().found()).isEqualTo(NONE_FOUND);
  }

  @Test
  void callsThatAreGivenUpAfterALongWaitShowAQueue() {
    open(7);
    for (int i = 0; i < 10; i++) {
      fail(8 * SECOND);
    }
    assertThat(limit.found()).isEqualTo(2);
  }

  @Test
  void failuresWithinTwoSecondsDoNotHideAQueue() {
    open(7);
    for (int i = 0; i < 10; i++) {
      fail(2 * SECOND);
      stream(1, 5, 20);
    }
    assertThat(limit.found()).isEqualTo(4);
  }

  @ParameterizedTest
  @CsvSource({"19, false", "20, true", "21, true"})
  void afterTwentyStreamsInARowACallWithNoOutputIsInTheQueue(int streams, boolean holds) {
    findALimit(streams);
    assertThat(limit.holds(Leeway.NONE)).isFalse();
    Flight flight = send();
    assertThat(limit.holds(Leeway.NONE)).isEqualTo(holds);
    limit.ended(flight);
    assertThat(limit.holds(Leeway.NONE)).isFalse();
  }

  @ParameterizedTest
  @CsvSource({"100, true, false", ", true, false", "1, true, true", "100, false, true"})
  void aReplyThatCameWholeEndsTheRowUnlessItWasOneTokenOrFailed(
      Integer output, boolean served, boolean holds) {
    findALimit(20);
    Flight flight = send();
    now += 3 * SECOND;
    end(flight, output == null ? null : TokenUsage.of(0, output), served);
    send();
    assertThat(limit.holds(Leeway.NONE)).isEqualTo(holds);
  }

  @Test
  void onlyTheFirstOutputThatEndsAHoldMakesRoom() {
    findALimit(20);
    Flight first = send();
    Flight second = send();
    assertThat(limit.progressed(first, FIRST_TOKEN, now)).as("another still waits").isFalse();
    assertThat(limit.progressed(first, FIRST_TOKEN, now)).as("the same again").isFalse();
    assertThat(limit.progressed(second, TokenUsage.of(10, 0), now)).as("no output").isFalse();
    assertThat(limit.progressed(second, FIRST_TOKEN, now)).isTrue();
  }

  @Test
  void anOutputMakesNoRoomIfNothingWasHeld() {
    assertThat(limit.progressed(send(), FIRST_TOKEN, now)).isFalse();
  }

  /** Pairs of calls take 5 s and 9 s. The first always has 5,000 tokens of input, none cached. */
  @ParameterizedTest
  @CsvSource({
    "reported, 5000, 9000, 0, false",
    "estimated as none is reported, 9000, 0, 0, false",
    "reported and not cached, 5000, 5000000, 4991000, false",
    "estimated wrongly, 9000, 5000, 0, true",
    "cached, 9000, 9000, 4000, true"
  })
  void timeThatTheInputExplainsIsNoQueue(
      String input, long estimated, long reported, long cached, boolean queue) {
    for (boolean longerFirst : new boolean[] {false, true}) {
      var fresh = new AdaptiveLimit(() -> 2);
      for (int i = 0; i < 5; i++) {
        // A call that is dropped parts each pair from the one before.
        Flight dropped = fresh.send(0, now);
        Flight first = fresh.send(longerFirst ? estimated : 5_000, now);
        fresh.ended(dropped);
        Flight second = fresh.send(longerFirst ? 5_000 : estimated, now);
        now += 5 * SECOND;
        fresh.progressed(longerFirst ? second : first, TokenUsage.of(5_000, 1), now);
        now += 4 * SECOND;
        fresh.progressed(
            longerFirst ? first : second, TokenUsage.of(reported, 1).withCache(cached, 0), now);
        fresh.ended(first);
        fresh.ended(second);
      }
      assertThat(fresh.found() != NONE_FOUND).as(input).isEqualTo(queue);
    }
  }
}
