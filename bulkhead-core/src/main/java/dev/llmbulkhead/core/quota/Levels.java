package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.QuotaStats.Level;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;

/** Turns allowances into the levels that statistics show. */
final class Levels {
  private Levels() {}

  static Level of(Rate rate, double available, boolean learned) {
    return new Snapshots.Level(rate, (long) Math.floor(available + 1e-6), learned);
  }

  /**
   * Returns one level for each meter and period: the lowest rate, the earlier of equals, with the
   * least that any of them has available.
   */
  static List<Level> tightest(List<Level> levels) {
    var tightest =
        new TreeMap<Rate, Level>(Comparator.comparing(Rate::meter).thenComparing(Rate::period));
    for (Level level : levels) {
      tightest.merge(level.rate(), level, Levels::tighter);
    }
    return List.copyOf(tightest.values());
  }

  private static Level tighter(Level first, Level second) {
    Level lower = second.rate().amount() < first.rate().amount() ? second : first;
    return new Snapshots.Level(
        lower.rate(), Math.min(first.available(), second.available()), lower.learned());
  }
}
