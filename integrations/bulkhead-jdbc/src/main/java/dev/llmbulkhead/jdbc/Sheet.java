package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What the database keeps for one account. Counters stay text, so unknown ones pass through. */
final class Sheet {
  private static final long LIMIT_SLICE = -1;
  private static final long NEVER = Long.MAX_VALUE;
  private static final long DAY = Duration.ofDays(1).toMillis();

  /**
   * Starts the key of what one replica holds of a counter: the mark, the replica, | and the key.
   */
  private static final String HELD = "~";

  /** One slice of a counter, a tenant's own limit on it, or what one replica holds of it. */
  record Slot(String counterKey, long slice) {
    static Slot of(Entry entry) {
      return new Slot(entry.counter().key(), entry.slice());
    }

    boolean isLimit() {
      return slice == LIMIT_SLICE;
    }

    /** Is empty for a unit or a zone that only a newer replica knows, and so can draw on. */
    Optional<Counter> counter() {
      try {
        return Optional.of(Counter.parse(counterKey));
      } catch (IllegalArgumentException unknown) {
        return Optional.empty();
      }
    }
  }

  record Amount(long lapsesAt, long value) {
    Amount plus(Amount other) {
      return new Amount(Math.max(lapsesAt, other.lapsesAt), sum(value, other.value));
    }
  }

  final Map<Slot, Amount> amounts = new HashMap<>();
  final Map<Counter, Long> heldElsewhere = new HashMap<>();
  @Nullable String plan;

  Sheet copy() {
    var copy = new Sheet();
    copy.amounts.putAll(amounts);
    copy.plan = plan;
    return copy;
  }

  void reset(Counter counter) {
    String key = counter.key();
    amounts.keySet().removeIf(slot -> !slot.isLimit() && slot.counterKey.equals(key));
  }

  void setLimits(String scope, Map<Counter, Long> limits) {
    amounts
        .keySet()
        .removeIf(
            slot ->
                slot.isLimit() && slot.counter().filter(c -> c.scope().equals(scope)).isPresent());
    limits.forEach(
        (counter, limit) ->
            amounts.put(new Slot(counter.key(), LIMIT_SLICE), new Amount(NEVER, limit)));
  }

  /** Replaces a replica's holds. They count until the lease ends, by the database's clock. */
  void setHeld(String replica, Map<Counter, Long> held, long leaseEnd) {
    amounts.keySet().removeIf(slot -> slot.counterKey.startsWith(HELD + replica));
    held.forEach(
        (counter, amount) ->
            amounts.put(
                new Slot(HELD + replica + "|" + counter.key(), 0), new Amount(leaseEnd, amount)));
  }

  /** Moves the holds out of {@link #amounts}, and keeps the sum of the others' that still count. */
  void sumHolds(String replica, long databaseNow) {
    amounts.forEach(
        (slot, amount) -> {
          String key = slot.counterKey;
          if (key.startsWith(HELD)
              && !key.startsWith(HELD + replica)
              && amount.lapsesAt > databaseNow) {
            new Slot(key.substring(key.indexOf('|') + 1), 0)
                .counter()
                .ifPresent(counter -> heldElsewhere.merge(counter, amount.value, Sheet::sum));
          }
        });
    amounts.keySet().removeIf(slot -> slot.counterKey.startsWith(HELD));
  }

  static long sum(long one, long other) {
    return Math.min(one + other, Unit.MOST);
  }

  Map<Counter, Long> limits() {
    var limits = new HashMap<Counter, Long>();
    amounts.forEach(
        (slot, amount) -> {
          if (slot.isLimit()) {
            slot.counter().ifPresent(counter -> limits.put(counter, amount.value));
          }
        });
    return limits;
  }

  List<Entry> entries() {
    var entries = new ArrayList<Entry>();
    // A rolling counter has many slices, and is parsed once.
    var counters = new HashMap<String, Optional<Counter>>();
    amounts.forEach(
        (slot, amount) -> {
          if (!slot.isLimit()) {
            counters
                .computeIfAbsent(slot.counterKey, key -> slot.counter())
                .ifPresent(
                    counter -> entries.add(new Entry(counter, amount.lapsesAt, amount.value)));
          }
        });
    return entries;
  }

  /** Returns when all that was spent or granted has lapsed, or never if there is only limits. */
  long lapsesAt() {
    return amounts.values().stream()
        .mapToLong(Amount::lapsesAt)
        .filter(time -> time != NEVER)
        .max()
        .orElse(NEVER);
  }

  void dropLapsed(Clocks clocks) {
    amounts.values().removeIf(amount -> amount.lapsesAt <= clocks.earlier());
  }

  /** Returns the entries that a clock wrote while it ran far ahead. They would block as long. */
  List<Entry> fromTheFuture(Clocks clocks) {
    return entries().stream()
        .filter(
            entry -> {
              var cycle = entry.counter().cycle();
              long latestDue = entry.lapsesAt() - cycle.length().toMillis() - DAY;
              return clocks.isKnown()
                  && latestDue > clocks.later()
                  && latestDue > cycle.lapseOf(clocks.later());
            })
        .toList();
  }

  void rewind(Clocks clocks) {
    for (Entry entry : fromTheFuture(clocks)) {
      long due = entry.counter().cycle().lapseOf(clocks.bulkhead());
      amounts.remove(Slot.of(entry));
      Slot slot = Slot.of(new Entry(entry.counter(), due, 0));
      amounts.merge(slot, new Amount(due, entry.amount()), Amount::plus);
    }
  }
}
