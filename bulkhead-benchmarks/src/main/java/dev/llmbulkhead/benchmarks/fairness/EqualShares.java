package dev.llmbulkhead.benchmarks.fairness;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** Ten tenants that all want more than they can get. */
public class EqualShares implements Experiment {
  private static final int THREADS_EACH = 400;
  private static final int[] LARGEST = {
    1_000, 1_500, 2_500, 4_000, 6_000, 9_000, 14_000, 22_000, 33_000, Workload.LARGEST
  };

  private record Result(double jain, double budgetUse, long peak) {}

  @Override
  public String title() {
    return "Fair shares";
  }

  @Override
  public String description() {
    return """
    Ten tenants each keep 400 calls waiting or running against a budget of 500,000 tokens. Sizes are log-uniform
    from 100 up to a bound that differs by tenant, from 1,000 to 50,000, and a call takes 40 ms and 1 µs a token.
    Jain's index is 1 when all are served the same number of tokens. Resilience4j waits fairly, with as many slots
    as fill the budget on average. The targets are an index of 0.99 and 90% of the budget in use.
    """;
  }

  @Override
  public int order() {
    return 19;
  }

  @Override
  public Table run(Settings settings) {
    long nanos = TimeUnit.SECONDS.toNanos(settings.quick() ? 2 : 8);
    var table =
        new Table("Library", "Jain's index", "Budget in use", "Most tokens in flight", "Target");
    Result ours = measure(Limiter.bulkhead(), nanos);
    add(
        table,
        "**llm-bulkhead**",
        ours,
        Table.verdict(ours.jain() >= 0.99 && ours.budgetUse() >= 0.9));
    add(table, "Fair `Semaphore`, weighted by tokens", measure(Limiter.semaphore(), nanos), "");
    add(
        table,
        "Resilience4j",
        measure(Limiter.resilience4j(Workload.meanTokensInFlight(LARGEST)), nanos),
        "");
    return table.note(
        "One run of %d s each on virtual threads, after 1 s of warm-up."
            .formatted(TimeUnit.NANOSECONDS.toSeconds(nanos)));
  }

  private static void add(Table table, String library, Result result, String verdict) {
    table.row(
        library,
        String.format(Locale.ROOT, "%.4f", result.jain()),
        Table.percent(result.budgetUse(), 1),
        result.peak(),
        verdict);
  }

  private static Result measure(Limiter limiter, long nanos) {
    var window = new Window(System.nanoTime() + TimeUnit.SECONDS.toNanos(1), nanos);
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < THREADS_EACH * Workload.TENANTS; i++) {
        int tenant = i % Workload.TENANTS;
        var random = new SplittableRandom(i);
        threads.execute(
            () -> {
              while (System.nanoTime() < window.end) {
                int tokens = Workload.size(random, LARGEST[tenant]);
                limiter.run(tenant, tokens, () -> window.call(tenant, tokens));
              }
            });
      }
    }
    return window.result();
  }

  /** What was served during the measured time. */
  private static final class Window {
    final long start;
    final long end;
    private final AtomicLongArray served = new AtomicLongArray(Workload.TENANTS);
    private final LongAdder tokenNanos = new LongAdder();
    private final AtomicLong inFlight = new AtomicLong();
    private final AtomicLong peak = new AtomicLong();

    Window(long start, long nanos) {
      this.start = start;
      this.end = start + nanos;
    }

    void call(int tenant, int tokens) {
      long began = System.nanoTime();
      if (began >= end) {
        return;
      }
      peak.accumulateAndGet(inFlight.addAndGet(tokens), Math::max);
      Workload.sleepUntil(began + Workload.nanos(tokens));
      inFlight.addAndGet(-tokens);
      long ended = System.nanoTime();
      tokenNanos.add(tokens * Math.max(0, Math.min(ended, end) - Math.max(began, start)));
      if (ended >= start && ended < end) {
        served.addAndGet(tenant, tokens);
      }
    }

    Result result() {
      double sum = 0;
      double squares = 0;
      for (int tenant = 0; tenant < Workload.TENANTS; tenant++) {
        double tokens = (double) served.get(tenant);
        sum += tokens;
        squares += tokens * tokens;
      }
      return new Result(
          sum * sum / (Workload.TENANTS * squares),
          tokenNanos.doubleValue() / Limiter.BUDGET / (end - start),
          peak.get());
    }
  }
}
