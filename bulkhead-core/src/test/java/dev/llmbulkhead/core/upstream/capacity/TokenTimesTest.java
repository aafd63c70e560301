package dev.llmbulkhead.core.upstream.capacity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TokenTimesTest {
  private static final Timing EMPTY = call(0, 0, 0);

  private static Timing call(double seconds, long input, long output) {
    return new Timing(0, 1, seconds, input, output);
  }

  @Test
  void aGrowingQueueDropsOutOfTheFit() {
    var random = new SplittableRandom(1);
    var times = new TokenTimes();
    var last = new Timing(0, 1, 0, 0, 0);
    for (int i = 1; i <= 200; i++) {
      long input = random.nextLong(5_000);
      long output = random.nextLong(500);
      var next = new Timing(i, i, 0.05 * i + 1e-4 * input + 0.02 * output, input, output);
      times.compare(next, last);
      last = next;
    }
    assertThat(times.delay(last)).isCloseTo(10, within(0.2));
  }

  @Test
  void callsOfNearlyOneSizeSeldomExplainAnything() {
    int explained = 0;
    for (int seed = 0; seed < 100; seed++) {
      var random = new SplittableRandom(seed);
      var times = new TokenTimes();
      var last = new Timing(0, 1, 4, 100, 1);
      for (int i = 1; i <= 30; i++) {
        var next = new Timing(i, i, random.nextDouble(3, 5), random.nextLong(98, 103), 1);
        times.compare(next, last);
        last = next;
      }
      explained += times.explained(last) > 1 ? 1 : 0;
    }
    assertThat(explained).isLessThan(10);
  }

  @Test
  void inputAndOutputAreToldApartThoughTheyGrowTogether() {
    var times = new TokenTimes();
    for (int i = 0; i < 50; i++) {
      times.compare(call(1 + 1, 1_000, 50), EMPTY);
      times.compare(call(3 + 1, 3_000, 50), EMPTY);
    }
    assertThat(times.explained(call(0, 1_000, 0))).isCloseTo(1, within(0.01));
    assertThat(times.explained(call(0, 0, 50))).isCloseTo(1, within(0.01));
    assertThat(times.delay(call(10, 2_000, 150))).isCloseTo(5, within(0.05));
  }

  @Test
  void aPairOfLongRepliesSaysLessThanAPairOfShortOnes() {
    var times = new TokenTimes();
    for (int i = 0; i < 200; i++) {
      times.compare(call(1, 0, 50), EMPTY);
      times.compare(call(7.6, 0, 250), call(4, 0, 200));
    }
    // With five times the error, the 3.6 s for 50 tokens count a 25th as much as the 1 s.
    assertThat(times.explained(call(0, 0, 50))).isCloseTo(1.1, within(0.01));
  }

  /** Ten pairs differ by 1 s, give or take the noise, so the standard error is 0.35 of that. */
  @ParameterizedTest
  @CsvSource({"0, 1", "1, 0.5", "1.5, 0"})
  void aRateShrinksWithItsErrorAndIsNothingWithinTwoOfThem(double noise, double explained) {
    for (Timing size : new Timing[] {call(0, 1_000, 0), call(0, 0, 1_000)}) {
      var times = new TokenTimes();
      for (int i = 0; i < 10; i++) {
        double seconds = i % 2 == 0 ? 3 + noise : 3 - noise;
        times.compare(call(seconds, size.input(), size.output()), call(2, 0, 0));
      }
      assertThat(times.explained(size)).isCloseTo(explained, within(0.03));
    }
  }

  @Test
  void tokensNeverSaveTime() {
    var times = new TokenTimes();
    for (int i = 0; i < 10; i++) {
      times.compare(call(1, 1_000, 0), call(2, 0, 0));
    }
    assertThat(times.explained(call(1, 1_000, 0))).isZero();
  }

  @ParameterizedTest
  @CsvSource({"0, 1", "4000, 0.5", "12000, 0.1"})
  void aCallCountsLessTheLongerItsOwnTokensTake(long input, double weight) {
    assertThat(Samples.aMillisecondAToken().weight(call(20, input, 0)))
        .isCloseTo(weight, within(0.001));
  }
}
