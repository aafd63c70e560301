package dev.llmbulkhead.usage.store;

import dev.llmbulkhead.usage.Unit;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a store keeps for one account.
 *
 * @param plan the class of a tenant's latest call, if that is known
 * @param ownLimits a tenant's own limits
 * @param held the sum of the holds on each counter
 * @param entries those that have not lapsed, in any order
 */
public record Statement(
    @Nullable String plan,
    Map<Counter, Long> ownLimits,
    Map<Counter, Long> held,
    List<Entry> entries) {
  /** The statement of an account for which nothing is kept. */
  public static final Statement EMPTY = new Statement(null, Map.of(), Map.of(), List.of());

  /** Returns the sum of a counter's entries. */
  public long total(Counter counter) {
    long total = 0;
    for (Entry entry : entries) {
      total = entry.counter().equals(counter) ? Math.min(total + entry.amount(), Unit.MOST) : total;
    }
    return total;
  }
}
