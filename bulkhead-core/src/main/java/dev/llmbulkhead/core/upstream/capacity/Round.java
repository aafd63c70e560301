package dev.llmbulkhead.core.upstream.capacity;

import java.util.List;
import java.util.function.ToDoubleFunction;

/**
 * What a few calls met. Times are in seconds, and a call's delay is its time to the first output
 * less what its own tokens explain.
 *
 * @param delay their mean delay
 * @param leastDelay the least. In a queue even the luckiest call waits, unlike in a long tail.
 * @param scatter how far one call's delay was from the mean, on average
 * @param explained the mean time that their own tokens took
 * @param inFlight the mean of the calls in flight when they were sent
 * @param mostInFlight the most calls in flight while they were timed
 * @param service the mean time that calls have lately taken besides their delay
 */
record Round(
    double delay,
    double leastDelay,
    double scatter,
    double explained,
    double inFlight,
    int mostInFlight,
    double service) {

  static Round of(List<Timing> calls, TokenTimes times, int mostInFlight, double service) {
    double delay = mean(calls, times, times::delay);
    return new Round(
        Math.max(0, delay),
        calls.stream().mapToDouble(times::delay).min().orElseThrow(),
        mean(calls, times, call -> Math.abs(times.delay(call) - delay)),
        calls.stream().mapToDouble(times::explained).average().orElseThrow(),
        mean(calls, times, Timing::inFlight),
        mostInFlight,
        // Calls that end at once must not divide by zero.
        Math.max(service, 1e-3));
  }

  private static double mean(
      List<Timing> calls, TokenTimes times, ToDoubleFunction<Timing> figure) {
    return calls.stream().mapToDouble(call -> times.weight(call) * figure.applyAsDouble(call)).sum()
        / calls.stream().mapToDouble(times::weight).sum();
  }

  /** Returns the calls that end in a second, by Little's law. */
  double throughput() {
    return inFlight / (service + delay);
  }

  /** Returns the calls in flight that would meet this delay, if the server was full. */
  double inFlightFor(double wanted) {
    return throughput() * (service + wanted);
  }

  /**
   * Returns whether the delay has fallen by much of what a queue's would have, since a round that
   * had more calls in flight. A full server keeps its throughput, and a slow one keeps its delay.
   */
  boolean isCureOf(double earlierDelay, double earlierInFlight) {
    double due = (service + earlierDelay) * (1 - inFlight / earlierInFlight);
    return earlierDelay - delay > 0.4 * Math.min(earlierDelay, due);
  }
}
