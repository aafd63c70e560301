package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.jdbc.Sheet.Amount;
import dev.llmbulkhead.jdbc.Sheet.Slot;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What has happened to one account here and is not yet written. It does not grow with the calls.
 */
final class Changes {
  private record Slice(Counter counter, long number) {}

  /**
   * Many additions to a slice, as one.
   *
   * @param least what they come to if the slice is empty, where a refund stops at zero
   */
  private record Additions(long lapsesAt, long sum, long least) {
    Additions then(Entry entry) {
      long amount = Math.clamp(entry.amount(), -Unit.MOST, Unit.MOST);
      return new Additions(
          Math.max(lapsesAt, entry.lapsesAt()),
          Math.clamp(sum + amount, -Unit.MOST, Unit.MOST),
          Math.clamp(least + amount, 0, Unit.MOST));
    }

    Amount onto(Amount before) {
      return new Amount(
          Math.max(lapsesAt, before.lapsesAt()),
          Math.clamp(before.value() + sum, least, Unit.MOST));
    }
  }

  private static final Additions NO_ADDITIONS = new Additions(0, 0, 0);
  private static final Amount NOTHING = new Amount(0, 0);

  /** These come before all of the additions. */
  private final Set<Counter> resets = new HashSet<>();

  private final Map<Slice, Additions> additions = new HashMap<>();
  private final Map<String, Map<Counter, Long>> limitsByScope = new HashMap<>();
  private @Nullable String plan;

  /** All that this replica holds of the account, if that is to be written. */
  @Nullable Map<Counter, Long> held;

  void add(Entry entry) {
    var slice = new Slice(entry.counter(), entry.slice());
    additions.put(slice, additions.getOrDefault(slice, NO_ADDITIONS).then(entry));
  }

  void reset(Set<Counter> counters) {
    additions.keySet().removeIf(slice -> counters.contains(slice.counter));
    resets.addAll(counters);
  }

  void setLimits(String scope, Map<Counter, Long> limits) {
    limitsByScope.put(scope, Map.copyOf(limits));
  }

  void setPlan(String plan) {
    this.plan = plan;
  }

  boolean isEmpty() {
    return additions.isEmpty()
        && resets.isEmpty()
        && limitsByScope.isEmpty()
        && plan == null
        && held == null;
  }

  void applyTo(Sheet sheet) {
    resets.forEach(sheet::reset);
    additions.forEach(
        (slice, added) -> {
          var slot = new Slot(slice.counter.key(), slice.number);
          sheet.amounts.put(slot, added.onto(sheet.amounts.getOrDefault(slot, NOTHING)));
        });
    limitsByScope.forEach(sheet::setLimits);
    if (plan != null) {
      sheet.plan = plan;
    }
  }
}
