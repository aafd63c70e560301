package dev.llmbulkhead.benchmarks.redis;

import java.time.Duration;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Counts how often callers, each on a virtual thread, get through a cycle. */
final class Throughput {
  static final int ROUNDS = 3;

  /** One admission and its release. It throws if it is refused. */
  interface Cycle {
    void run() throws Exception;
  }

  private Throughput() {}

  /** Returns each cycle's median over the rounds, in which they take turns. */
  static double[] medians(List<Cycle> cycles, int callers, Duration each) throws Exception {
    var rounds = new double[cycles.size()][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < cycles.size(); i++) {
        rounds[i][round] = perSecond(cycles.get(i), callers, each);
      }
    }
    return Arrays.stream(rounds).mapToDouble(Throughput::median).toArray();
  }

  static double perSecond(Cycle cycle, int callers, Duration length) throws Exception {
    long start = System.nanoTime();
    Callable<Long> caller =
        () -> {
          long done = 0;
          for (; System.nanoTime() - start < length.toNanos(); done++) {
            cycle.run();
          }
          return done;
        };
    long total = 0;
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<Long> done : threads.invokeAll(Collections.nCopies(callers, caller))) {
        total += done.get();
      }
    }
    return total * 1e9 / (System.nanoTime() - start);
  }

  static String method(Duration each) {
    return "Rates are medians of %d rounds of %d ms.".formatted(ROUNDS, each.toMillis());
  }

  static double median(double[] values) {
    Arrays.sort(values);
    return values[values.length / 2];
  }
}
