package dev.llmbulkhead.core.upstream.capacity;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class TokenTimesTest {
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
}
