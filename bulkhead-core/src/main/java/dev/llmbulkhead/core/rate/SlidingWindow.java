package dev.llmbulkhead.core.rate;

import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Allows its capacity in any span of time, and so in each of a provider's fixed windows wherever
 * they begin. Charges close in time share an entry, which expires with the last of them: memory is
 * bounded, and a charge is held for at most a thousandth of the span too long.
 */
public final class SlidingWindow implements Allowance {
  private static final int ENTRIES = 1024;

  private final long capacity;
  private final long span;
  private final ArrayDeque<Entry> entries = new ArrayDeque<>(2);

  private static final class Entry {
    long first;
    long last;
    double amount;
  }

  private double spent;

  SlidingWindow(long capacity, long span) {
    this.capacity = capacity;
    this.span = span;
  }

  /** Takes over the charges of the window that this one replaces. */
  void inherit(SlidingWindow previous) {
    entries.addAll(previous.entries);
    spent = previous.spent;
  }

  @Override
  public double capacity() {
    return (double) capacity;
  }

  @Override
  public double amount() {
    return (double) capacity;
  }

  @Override
  public long span() {
    return span;
  }

  @Override
  public double available(long now) {
    expire(now);
    return capacity - spent;
  }

  private void expire(long now) {
    while (!entries.isEmpty() && now >= entries.getFirst().last + span) {
      spent -= entries.removeFirst().amount;
    }
    spent = entries.isEmpty() ? 0 : spent;
  }

  @Override
  public long waitFor(double level, long now) {
    if (capacity == 0) {
      return Nanos.FOREVER;
    }
    double lack = level - available(now);
    long wait = 0;
    for (var oldest = entries.iterator(); lack > 0 && oldest.hasNext(); ) {
      Entry entry = oldest.next();
      lack -= entry.amount;
      wait = entry.last + span - now;
    }
    return wait;
  }

  /** An overrun is debt from now on. A refund comes off its call's charge, if that still counts. */
  @Override
  public void book(double amount, long chargedAt, long now) {
    Entry entry = amount > 0 ? newestEntry(now) : entryAt(chargedAt);
    if (entry != null) {
      double change = Math.max(amount, -entry.amount);
      entry.amount += change;
      spent += change;
    }
  }

  private Entry newestEntry(long now) {
    expire(now);
    if (entries.isEmpty() || now - entries.getLast().first > span / ENTRIES) {
      var entry = new Entry();
      entry.first = now;
      entries.addLast(entry);
    }
    entries.getLast().last = now;
    return entries.getLast();
  }

  private @Nullable Entry entryAt(long time) {
    for (var newest = entries.descendingIterator(); newest.hasNext(); ) {
      Entry entry = newest.next();
      if (entry.first <= time) {
        return time <= entry.last ? entry : null;
      }
    }
    return null;
  }

  /** The oldest charges go first. */
  @Override
  public void raiseTo(double level, long now) {
    double lack = Math.floor(level - available(now));
    for (var oldest = entries.iterator(); lack > 0 && oldest.hasNext(); ) {
      Entry entry = oldest.next();
      double part = Math.min(lack, entry.amount);
      entry.amount -= part;
      spent -= part;
      lack -= part;
    }
  }
}
