package dev.llmbulkhead.core.upstream.capacity;

import static dev.llmbulkhead.core.rate.Nanos.SECOND;

import java.util.List;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** Timings that several tests need. */
final class Samples {
  private Samples() {}

  /** Returns times that have learned that 1,000 tokens of input take a second. */
  static TokenTimes aMillisecondAToken() {
    var times = new TokenTimes();
    for (int i = 0; i < 20; i++) {
      times.compare(new Timing(0, 1, 1, 1_000, 0), new Timing(0, 1, 0, 0, 0));
    }
    return times;
  }

  /** Returns evenly spaced calls that find 0, 3, 4, 7, 8 ... more in flight than the first. */
  static List<Timing> pilingUp(
      int calls, int firstInFlight, double secondsApart, IntToDoubleFunction delay) {
    return IntStream.range(0, calls)
        .mapToObj(
            i ->
                new Timing(
                    (long) (i * secondsApart * SECOND),
                    firstInFlight + 2 * i + i % 2,
                    // Without a little noise, a correlation with the time would be perfect.
                    delay.applyAsDouble(i) + 0.001 * (i % 3),
                    0,
                    0))
        .toList();
  }

  /** Returns the fewest calls that show a queue. */
  static List<Timing> queue() {
    return pilingUp(10, 1, 1, i -> 3 + i);
  }
}
