package dev.llmbulkhead.examples.demo;

import dev.llmbulkhead.examples.demo.Burst.Outcome;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Prints two bursts side by side. */
record Report(Burst without, Burst with) {
  private static final String LINE = "%-28s%14s%18s%n";

  void print() {
    System.out.printf("%n" + LINE, "", "no bulkhead", "with a bulkhead");
    row("served", burst -> count(burst.answered().count()));
    for (Job.Kind kind : Job.Kind.values()) {
      row("  " + kind.label, burst -> count(burst.served(kind).size()));
    }
    row("shed before sending", burst -> count(burst.count(Outcome.SHED)));
    row("provider 429s", burst -> count(burst.count(Outcome.THROTTLED)));
    if (without.count(Outcome.FAILED) + with.count(Outcome.FAILED) > 0) {
      row("failed to connect or read", burst -> count(burst.count(Outcome.FAILED)));
    }
    row("calls saved by dedup", burst -> count(burst.count(Outcome.SHARED)));
    for (Job.Kind kind : Job.Kind.values()) {
      row("p50, " + kind.label, burst -> percentile(burst.served(kind), 50));
      row("p99, " + kind.label, burst -> percentile(burst.served(kind), 99));
    }
    System.out.printf("%nLatency is that of served calls, and includes their wait in the queue.%n");
  }

  private void row(String label, Function<Burst, String> figure) {
    System.out.printf(LINE, label, figure.apply(without), figure.apply(with));
  }

  private static String percentile(List<Duration> sorted, int percent) {
    return sorted.isEmpty()
        ? "-"
        : count(sorted.get(Math.ceilDiv(sorted.size() * percent, 100) - 1).toMillis()) + " ms";
  }

  private static String count(long number) {
    return String.format(Locale.ROOT, "%,d", number);
  }
}
