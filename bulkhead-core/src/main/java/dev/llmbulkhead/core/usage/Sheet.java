package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** All that the memory store keeps for one account. Its few counts are a linked list. */
final class Sheet {
  @Nullable String plan;
  Map<Counter, Long> ownLimits = Map.of();
  private @Nullable Count first;

  @Nullable Count find(Counter counter) {
    for (Count count = first; count != null; count = count.next) {
      if (count.counter.unit() == counter.unit() && count.counter.equals(counter)) {
        return count;
      }
    }
    return null;
  }

  Count open(Counter counter) {
    Count count = find(counter);
    if (count == null) {
      count = new Count(counter, first);
      first = count;
    }
    return count;
  }

  long spent(Counter counter, long now) {
    Count count = find(counter);
    return count == null ? 0 : count.spentAt(now);
  }

  Statement statement(long now) {
    var held = new HashMap<Counter, Long>();
    var entries = new ArrayList<Entry>();
    for (Count count = first; count != null; count = count.next) {
      count.spentAt(now);
      count.listIn(entries);
      if (count.held > 0) {
        held.put(count.counter, count.held);
      }
    }
    return new Statement(plan, ownLimits, held, entries);
  }

  /** Drops the counts that have nothing left, and returns when the next could go. */
  long prune(long now) {
    long next = Long.MAX_VALUE;
    Count kept = null;
    for (Count count = first; count != null; count = count.next) {
      if (count.held > 0 || count.spentAt(now) > 0) {
        next = Math.min(next, count.emptyAt());
        kept = count;
      } else if (kept == null) {
        first = count.next;
      } else {
        kept.next = count.next;
      }
    }
    return next;
  }

  boolean isBlank() {
    return first == null && ownLimits.isEmpty();
  }
}
