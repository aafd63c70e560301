package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One counter of one account: its holds, and what was spent in slices that lapse. A million tenants
 * may each have a few, so the newest slice is kept in place and only the older ones in an array.
 */
final class Count {
  private static final long[] NONE = {};
  private static final long DAY = Duration.ofDays(1).toMillis();

  final Counter counter;
  @Nullable Count next;
  long held;

  /** The sum of all slices. */
  private long spent;

  /** When the newest slice lapses; 0 if there is no slice. */
  private long lapsesAt;

  /** The time of lapse and the amount of each other slice, the oldest first. */
  private long[] older = NONE;

  Count(Counter counter, @Nullable Count next) {
    this.counter = counter;
    this.next = next;
  }

  /** Drops what has lapsed, and returns the rest. */
  long spentAt(long now) {
    if (lapsesAt <= now) {
      clear();
    } else if (older.length > 0 && older[0] <= now) {
      int live = 0;
      long lapsed = 0;
      for (; live < older.length && older[live] <= now; live += 2) {
        lapsed += older[live + 1];
      }
      older = Arrays.copyOfRange(older, live, older.length);
      spent -= lapsed;
    }
    return spent;
  }

  private void clear() {
    spent = 0;
    lapsesAt = 0;
    older = NONE;
  }

  /** Sets all slices to zero. They stay, for the running calls that are to be charged to them. */
  void reset() {
    spent = 0;
    for (int i = 1; i < older.length; i += 2) {
      older[i] = 0;
    }
  }

  /** Brings back the slices of a clock that had run far ahead, or they would block for as long. */
  void rewindTo(long due) {
    if (lapsesAt > due && lapsesAt - due > DAY + counter.cycle().length().toMillis()) {
      older = NONE;
      lapsesAt = due;
    }
  }

  /**
   * Opens the slice for a draw that lapses at {@code due}, and returns the time that it is given.
   */
  long open(long due) {
    if (due > lapsesAt) {
      if (lapsesAt != 0 && spent > 0 && !isSameSlice(due, lapsesAt)) {
        older = with(older.length, lapsesAt, newest());
      }
      lapsesAt = due;
    }
    return lapsesAt;
  }

  /** Adds to the slice of {@code due}, which is opened if need be. */
  void add(long due, long amount) {
    if (due >= lapsesAt || isSameSlice(due, lapsesAt)) {
      open(due);
      spent += bounded(amount, amount < 0 ? newest() : 0);
      return;
    }
    int at = 0;
    while (at < older.length && older[at] < due && !isSameSlice(older[at], due)) {
      at += 2;
    }
    if (at == older.length || !isSameSlice(older[at], due)) {
      older = with(at, due, 0);
    }
    long change = bounded(amount, older[at + 1]);
    older[at] = Math.max(older[at], due);
    older[at + 1] += change;
    spent += change;
  }

  private long bounded(long change, long inSlice) {
    return Math.clamp(change, -inSlice, Unit.MOST - spent);
  }

  private boolean isSameSlice(long a, long b) {
    long width = counter.cycle().sliceMillis();
    return a / width == b / width;
  }

  private long newest() {
    long amount = spent;
    for (int i = 1; i < older.length; i += 2) {
      amount -= older[i];
    }
    return amount;
  }

  private long[] with(int at, long due, long amount) {
    long[] longer = Arrays.copyOf(older, older.length + 2);
    System.arraycopy(older, at, longer, at + 2, older.length - at);
    longer[at] = due;
    longer[at + 1] = amount;
    return longer;
  }

  /** Returns when nothing is left of what was spent. */
  long emptyAt() {
    return lapsesAt;
  }

  void listIn(List<Entry> entries) {
    for (int i = 0; i < older.length; i += 2) {
      entries.add(new Entry(counter, older[i], older[i + 1]));
    }
    if (lapsesAt != 0) {
      entries.add(new Entry(counter, lapsesAt, newest()));
    }
  }
}
