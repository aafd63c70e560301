package dev.llmbulkhead.benchmarks.fairness;

import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.function.DoubleFunction;

/** Ten tenants that all want more than they can get. */
final class Contest {
  private static final int THREADS_EACH = 400;
  private static final int[] LARGEST = {
    1_000, 1_500, 2_500, 4_000, 6_000, 9_000, 14_000, 22_000, 33_000, Workload.LARGEST
  };

  private Contest() {}

  static Served run(DoubleFunction<Limiter> newLimiter, long nanos) {
    Limiter limiter = newLimiter.apply(Workload.meanTokensInFlight(LARGEST));
    var served = new Served(nanos);
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < THREADS_EACH * Workload.TENANTS; i++) {
        int tenant = i % Workload.TENANTS;
        var random = new SplittableRandom(i);
        threads.execute(
            () -> {
              while (System.nanoTime() < served.end) {
                int tokens = Workload.size(random, LARGEST[tenant]);
                limiter.run(tenant, tokens, () -> served.call(tenant, tokens));
              }
            });
      }
    }
    return served;
  }
}
