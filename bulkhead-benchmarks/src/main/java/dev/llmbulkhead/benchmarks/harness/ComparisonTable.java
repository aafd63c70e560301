package dev.llmbulkhead.benchmarks.harness;

import dev.llmbulkhead.benchmarks.harness.Timer.Timing;
import dev.llmbulkhead.benchmarks.harness.Timer.Trial;
import java.util.List;
import java.util.Locale;

/** Lays out a comparison: our time and the peer's, side by side. */
final class ComparisonTable {
  private ComparisonTable() {}

  static Table of(List<Row> rows, Timer timer) {
    var table = new Table("Work", "**llm-bulkhead**", "Peers");
    for (Row row : rows) {
      table.row(
          row.work(),
          time(timer.time(new Trial(row.ours(), row.threads(), row.params()))),
          time(timer.time(new Trial(row.theirs(), row.threads(), row.params()))));
    }
    return table;
  }

  private static String time(Timing timing) {
    return timing.nanos() >= 1e4 ? time(timing, 1e3, "µs") : time(timing, 1, "ns");
  }

  private static String time(Timing timing, double nanosPerUnit, String unit) {
    double value = timing.nanos() / nanosPerUnit;
    String figure = "%,." + Table.decimals(value) + "f";
    return String.format(
        Locale.ROOT, figure + " ± " + figure + " %s", value, timing.error() / nanosPerUnit, unit);
  }
}
