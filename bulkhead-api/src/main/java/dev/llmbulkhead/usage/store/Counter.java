package dev.llmbulkhead.usage.store;

import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;

/**
 * One running total of an account. It does not depend on the limit's amount, so a change of that
 * keeps what was used.
 *
 * @param scope "" for money, which all bulkheads of a store share; else a bulkhead's usage name
 * @param unit what is counted
 * @param cycle when it lapses
 * @param granted whether this counts what was granted, and not what was spent
 */
public record Counter(String scope, Unit unit, Cycle cycle, boolean granted) {
  /** Returns the counter of what was granted on top of this one's limit. */
  public Counter grants() {
    return new Counter(scope, unit, cycle, true);
  }

  /** Returns the stored form, which never changes. It ends with the scope, which is any text. */
  public String key() {
    return (granted ? "+" : "") + unit.name() + "|" + cycle + "|" + scope;
  }

  /** Reads what {@link #key} wrote. */
  public static Counter parse(String key) {
    boolean granted = key.startsWith("+");
    String[] parts = key.substring(granted ? 1 : 0).split("\\|", 3);
    if (parts.length < 3) {
      throw Checks.invalid("a counter's key", "'" + key + "'", "unit|cycle|scope");
    }
    return new Counter(parts[2], Unit.valueOf(parts[0]), Cycle.parse(parts[1]), granted);
  }
}
