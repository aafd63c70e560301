package dev.llmbulkhead.core.upstream.capacity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoundTest {
  private static Timing call(int inFlight, double seconds, long input) {
    return new Timing(0, inFlight, seconds, input, 0);
  }

  private static Round roundOf(double service, Timing... calls) {
    return Round.of(List.of(calls), Samples.aMillisecondAToken(), 50, service);
  }

  @Test
  void itSumsUpItsCalls() {
    assertThat(roundOf(5, call(10, 2, 0), call(20, 1, 0), call(45, 6, 0)))
        .isEqualTo(new Round(3, 1, 2, 0, 25, 50, 5));
  }

  @Test
  void aCallWhoseOwnTokensTookLongCountsLess() {
    Round round = roundOf(5, call(10, 1, 0), call(40, 4 + 7, 4_000));
    assertThat(round.delay()).isCloseTo(3, within(0.02));
    assertThat(round.inFlight()).isCloseTo(20, within(0.02));
    assertThat(round.explained()).isCloseTo(2, within(0.02));
  }

  @Test
  void callsThatBeatTheirTokensTimeHaveNoDelayAndAFiniteThroughput() {
    Round round = roundOf(0, call(1, 0, 1_000));
    assertThat(round.delay()).isZero();
    assertThat(round.throughput()).isFinite();
  }

  @Test
  void aFullServerKeepsItsThroughputAtAnyDelay() {
    var round = new Round(12, 12, 0, 0, 40, 40, 8);
    assertThat(round.throughput()).isEqualTo(2);
    assertThat(round.inFlightFor(3)).isEqualTo(22);
  }

  /** Half the calls would take 10 s off a call of 20 s, or all its delay if that is less. */
  @ParameterizedTest
  @CsvSource({"5, 15, 10.9, true", "5, 15, 11, false", "17, 3, 1.7, true", "17, 3, 1.9, false"})
  void aCureIsOverTwoFifthsOfWhatAQueueWouldLose(
      double service, double before, double after, boolean cure) {
    assertThat(new Round(after, after, 0, 0, 20, 20, service).isCureOf(before, 40)).isEqualTo(cure);
  }
}
