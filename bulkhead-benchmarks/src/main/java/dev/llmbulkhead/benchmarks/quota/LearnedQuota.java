package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.quota.Simulation.Twist;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** The bulkhead has to find out from replies how much is open to it. */
public final class LearnedQuota implements Experiment {
  static final Outcome TARGET = new Outcome(0.02, 0.9);

  @Override
  public String title() {
    return "Learning a quota, and sharing it";
  }

  @Override
  public String description() {
    return """
    The load of the section before, counted after the first minute. The bulkhead has a fair queue and is told nothing.
    Each cell is **429s / quota used**, and the target is at most 2% and at least 90%.

    - Gemini and Bedrock send no rate-limit headers, so there the bulkhead learns from 429s alone.
    - The limit doubles or halves, unannounced, just as the counting of use begins.
    - The random 429s come on top, and are not counted: the target there is 1%, so that all come to 2%.
    - The second client sends half the quota at random moments. What it gets is not available.
    """;
  }

  @Override
  public int order() {
    return 61;
  }

  @Override
  public Table run(Settings settings) {
    var table =
        new Table(
            "Limit",
            "Steady",
            "Limit doubles",
            "Limit halves",
            "1% random 429s",
            "A second client");
    for (Account account : Account.ALL) {
      var cells = new ArrayList<Object>(List.of(account.name()));
      for (Twist twist :
          List.of(Twist.NONE, Twist.RAISED, Twist.LOWERED, Twist.NOISY, Twist.SHARED)) {
        cells.add(
            new Runs(account, twist, true, settings)
                .bulkhead(BulkheadClient.waiting(account))
                .against(targetFor(twist)));
      }
      table.row(cells.toArray());
    }
    for (OddLimit limit : OddLimit.ALL) {
      Outcome worst =
          IntStream.rangeClosed(101, settings.quick() ? 101 : 103)
              .mapToObj(seed -> limit.run(20, seed))
              .reduce(Outcome::worst)
              .orElseThrow();
      table.row(limit.name(), worst.against(TARGET), "", "", "", "");
    }
    return table.note(Runs.method(settings));
  }

  static Outcome targetFor(Twist twist) {
    return twist == Twist.NOISY ? new Outcome(TARGET.throttled() - 0.01, TARGET.used()) : TARGET;
  }
}
