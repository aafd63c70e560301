package dev.llmbulkhead.benchmarks.fairness;

import java.util.SplittableRandom;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;

/** The sizes and durations of the calls. */
final class Workload {
  static final int TENANTS = 10;
  static final int SMALLEST = 100;
  static final int LARGEST = 50_000;
  private static final int SAMPLES = 100_000;

  private Workload() {}

  /** Returns a size from 100 to {@code largest}, evenly spread over the orders of magnitude. */
  static int size(SplittableRandom random, int largest) {
    return (int) (SMALLEST * Math.pow((double) largest / SMALLEST, random.nextDouble()));
  }

  static long nanos(int tokens) {
    return 40_000_000L + 1_000L * tokens;
  }

  /** Returns the mean size of a running call, in which the slower ones weigh more. */
  static double meanTokensInFlight(int... largest) {
    return mean(largest, size -> (double) size * nanos(size))
        / mean(largest, size -> (double) nanos(size));
  }

  /** Returns how many calls a second fill the budget. */
  static double capacity() {
    return Limiter.BUDGET * 1e9 / mean(new int[] {LARGEST}, size -> (double) size * nanos(size));
  }

  private static double mean(int[] largest, java.util.function.IntToDoubleFunction measure) {
    var random = new SplittableRandom(0);
    return IntStream.range(0, SAMPLES)
        .map(i -> size(random, largest[i % largest.length]))
        .mapToDouble(measure)
        .average()
        .orElseThrow();
  }

  static void sleepUntil(long nanoTime) {
    for (long left = nanoTime - System.nanoTime(); left > 0; left = nanoTime - System.nanoTime()) {
      LockSupport.parkNanos(left);
    }
  }
}
