package dev.llmbulkhead.benchmarks.fairness;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import java.time.Duration;
import java.util.Locale;
import java.util.function.DoubleFunction;

/** Whether one tenant can take what is meant for all, and what preventing that costs. */
public final class Fairness implements Experiment {
  private final Table table =
      new Table("Limiter", "Flood: p99 wait / budget used", "Contest: Jain's index / budget used");
  private Duration length = Duration.ZERO;

  @Override
  public String title() {
    return "Fairness between tenants";
  }

  @Override
  public String description() {
    return """
    Ten tenants share 500,000 tokens in flight, on virtual threads in real time. Calls have 100 to 50,000 tokens, and
    take 40 to 90 ms. In the **flood**, nine each send 2% of what can be served and one sends 200%; the wait is that of
    the nine. In the **contest**, all keep 400 calls open, each with sizes of its own; an index of 1 means equal tokens.

    The semaphores are fair and weighted by tokens: one for each tenant, with the cap shown, in front of one for all.
    """;
  }

  @Override
  public int order() {
    return 30;
  }

  @Override
  public Table run(Settings settings) {
    length = Duration.ofSeconds(settings.quick() ? 2 : 6);
    String ours = row("**llm-bulkhead**", _ -> Limiter.bulkhead());
    row("Semaphores, a tenth each", _ -> Limiter.semaphores(0.1));
    String tuned = row("Semaphores, four fifths each", _ -> Limiter.semaphores(0.8));
    row("One Resilience4j bulkhead", Limiter::resilience4j);
    return table
        .note("Each cell is one run of %d s.".formatted(length.toSeconds()))
        .headline(
            "Quiet tenants beside a flood: p99 wait / budget used",
            ours,
            "Per-tenant semaphores: " + tuned);
  }

  /**
   * Adds a limiter's row, and returns its cell for the flood.
   *
   * @param limiter makes one, given the mean size of a running call
   */
  private String row(String name, DoubleFunction<Limiter> limiter) {
    // The contest goes first, so that no wait is timed on cold code.
    Served contest = Contest.run(limiter, length.toNanos());
    Flood.Result flood = Flood.run(limiter, length.toNanos());
    String cell = cell("%,.0f ms", flood.p99Wait() / 1e6, flood.served());
    table.row(name, cell, cell("%.3f", contest.jainIndex(), contest));
    return cell;
  }

  private static String cell(String format, double figure, Served served) {
    return String.format(Locale.ROOT, format, figure) + " / " + Table.percent(served.use(), 0);
  }
}
