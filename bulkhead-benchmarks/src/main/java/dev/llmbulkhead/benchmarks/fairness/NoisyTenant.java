package dev.llmbulkhead.benchmarks.fairness;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Nine modest tenants beside one that floods the bulkhead. */
public class NoisyTenant implements Experiment {
  private static final double QUIET_SHARE = 0.02;
  private static final int NOISE = 100;

  @Override
  public String title() {
    return "A noisy tenant";
  }

  @Override
  public String description() {
    return """
    With the same budget, sizes from 100 to 50,000 tokens and random arrivals, nine tenants each send 2% of what the
    budget can serve, and one sends 100 times that. The table shows how long the nine wait; a refusal counts as an
    endless wait. The target is a p99 of a tenth of the better peer's. The peers' waits keep growing for as long as
    the flood lasts.
    """;
  }

  @Override
  public int order() {
    return 20;
  }

  @Override
  public Table run(Settings settings) {
    long nanos = TimeUnit.SECONDS.toNanos(settings.quick() ? 2 : 5);
    double[] ours = quietWaits(Limiter.bulkhead(), nanos);
    double[] semaphore = quietWaits(Limiter.semaphore(), nanos);
    double[] resilience4j =
        quietWaits(Limiter.resilience4j(Workload.meanTokensInFlight(Workload.LARGEST)), nanos);
    double bestPeer = Math.min(percentile(semaphore, 0.99), percentile(resilience4j, 0.99));

    var table = new Table("Library", "Calls of the nine", "Median wait", "p99 wait", "Target");
    add(table, "**llm-bulkhead**", ours, Table.verdict(percentile(ours, 0.99) <= bestPeer / 10));
    add(table, "Fair `Semaphore`, weighted by tokens", semaphore, "");
    add(table, "Resilience4j", resilience4j, "");
    return table.note(
        "One run with %d s of the same arrivals for each, on virtual threads."
            .formatted(TimeUnit.NANOSECONDS.toSeconds(nanos)));
  }

  private static void add(Table table, String library, double[] waits, String verdict) {
    table.row(
        library,
        waits.length,
        millis(percentile(waits, 0.5)),
        millis(percentile(waits, 0.99)),
        verdict);
  }

  private static String millis(double nanos) {
    return String.format(Locale.ROOT, "%,.1f ms", nanos / 1e6);
  }

  private static double percentile(double[] sorted, double share) {
    return sorted[(int) Math.ceil(share * sorted.length) - 1];
  }

  private static double[] quietWaits(Limiter limiter, long nanos) {
    var waits = new ConcurrentLinkedQueue<Double>();
    var random = new SplittableRandom(1);
    int parts = NOISE + Workload.TENANTS - 1;
    double meanGap = 1e9 / (Workload.capacity() * QUIET_SHARE * parts);
    long start = System.nanoTime();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (long at = 0; at < nanos; at += (long) (meanGap * random.nextExponential())) {
        int tenant = Math.min(random.nextInt(parts), Workload.TENANTS - 1);
        int tokens = Workload.size(random, Workload.LARGEST);
        Consumer<Double> record = tenant < Workload.TENANTS - 1 ? waits::add : _ -> {};
        Workload.sleepUntil(start + at);
        threads.execute(() -> call(limiter, tenant, tokens, record));
      }
    }
    return waits.stream().mapToDouble(Double::doubleValue).sorted().toArray();
  }

  private static void call(Limiter limiter, int tenant, int tokens, Consumer<Double> record) {
    long asked = System.nanoTime();
    Runnable work =
        () -> {
          long began = System.nanoTime();
          record.accept((double) (began - asked));
          Workload.sleepUntil(began + Workload.nanos(tokens));
        };
    if (!limiter.run(tenant, tokens, work)) {
      record.accept(Double.POSITIVE_INFINITY);
    }
  }
}
