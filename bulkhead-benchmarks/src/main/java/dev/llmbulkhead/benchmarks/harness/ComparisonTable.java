package dev.llmbulkhead.benchmarks.harness;

import dev.llmbulkhead.benchmarks.harness.Timer.Timing;
import dev.llmbulkhead.benchmarks.harness.Timer.Trial;
import java.util.List;
import java.util.Locale;

/** Lays out a comparison: a line for us, then one for each peer. */
final class ComparisonTable {
  private ComparisonTable() {}

  static Table of(List<Row> rows, Timer timer) {
    var table = new Table("Work", "Threads", "Library", "Time", "Bytes", "Our speed-up", "Target");
    for (Row row : rows) {
      row.threads.forEach(threads -> add(row, threads, timer, table));
    }
    return table;
  }

  private static void add(Row row, int threads, Timer timer, Table table) {
    Timing ours = timer.time(new Trial(row.method, threads, row.params));
    table.row(row.work, threads, "**llm-bulkhead**", time(ours), Math.round(ours.bytes()), "", "");

    for (Row.Peer peer : row.peers) {
      Timing theirs = timer.time(new Trial(peer.method(), threads, row.params));
      double speedUp = theirs.nanos() / ours.nanos();
      Target target = peer.target();
      table.row(
          "",
          "",
          peer.name(),
          time(theirs),
          Math.round(theirs.bytes()),
          Table.number(speedUp) + "×",
          target == null ? "" : target.text() + ": " + Table.verdict(speedUp >= target.speedUp()));
    }
  }

  private static String time(Timing timing) {
    if (timing.nanos() >= 1e7) {
      return time(timing, 1e6, "ms");
    }
    return timing.nanos() >= 1e4 ? time(timing, 1e3, "µs") : time(timing, 1, "ns");
  }

  private static String time(Timing timing, double nanosPerUnit, String unit) {
    double value = timing.nanos() / nanosPerUnit;
    String figure = "%,." + Table.decimals(value) + "f";
    return String.format(
        Locale.ROOT, figure + " ± " + figure + " %s", value, timing.error() / nanosPerUnit, unit);
  }
}
