package dev.llmbulkhead.benchmarks.fairness;

import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.function.DoubleFunction;

/** Nine modest tenants beside one that floods the limiter. */
final class Flood {
  private static final double QUIET_SHARE = 0.02;
  private static final int NOISE = 100;
  private static final int NOISY = Workload.TENANTS - 1;

  /** What was served, and the nanoseconds that 99 in 100 calls of the nine waited at most. */
  record Result(double p99Wait, Served served) {}

  private final Limiter limiter;
  private final Served served;
  private final Queue<Double> quietWaits = new ConcurrentLinkedQueue<>();

  private Flood(Limiter limiter, long nanos) {
    this.limiter = limiter;
    this.served = new Served(nanos);
  }

  static Result run(DoubleFunction<Limiter> newLimiter, long nanos) {
    Limiter limiter = newLimiter.apply(Workload.meanTokensInFlight(Workload.LARGEST));
    return new Flood(limiter, nanos).play();
  }

  private Result play() {
    var random = new SplittableRandom(1);
    int parts = NOISE + NOISY;
    double meanGap = 1e9 / (Workload.capacity() * QUIET_SHARE * parts);
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      long at = System.nanoTime();
      for (; at < served.end; at += (long) (meanGap * random.nextExponential())) {
        int tenant = Math.min(random.nextInt(parts), NOISY);
        int tokens = Workload.size(random, Workload.LARGEST);
        Workload.sleepUntil(at);
        threads.execute(() -> call(tenant, tokens));
      }
    }
    long rank = quietWaits.size() * 99L / 100;
    return new Result(quietWaits.stream().sorted().skip(rank).findFirst().orElseThrow(), served);
  }

  /** A refusal counts as an endless wait. */
  private void call(int tenant, int tokens) {
    long asked = System.nanoTime();
    Runnable work =
        () -> {
          waited(tenant, asked, (double) (System.nanoTime() - asked));
          served.call(tenant, tokens);
        };
    if (!limiter.run(tenant, tokens, work)) {
      waited(tenant, asked, Double.POSITIVE_INFINITY);
    }
  }

  private void waited(int tenant, long asked, double nanos) {
    if (tenant != NOISY && asked >= served.start) {
      quietWaits.add(nanos);
    }
  }
}
