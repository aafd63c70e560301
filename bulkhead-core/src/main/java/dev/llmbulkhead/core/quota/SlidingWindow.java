package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;
import java.util.Map;
import java.util.TreeMap;

/**
 * Allows its capacity in any span of time, and so in each of a provider's fixed windows wherever
 * they begin. Charges close in time share an entry, which expires with the last of them: memory is
 * bounded, and a charge is held for at most a thousandth of the span too long.
 */
final class SlidingWindow extends Allowance {
  private static final int ENTRIES = 1024;

  private final long capacity;
  private final long span;

  /** Keyed by the time of each entry's first charge. */
  private final TreeMap<Long, Entry> entries = new TreeMap<>();

  private long spent;
  private long nextExpiry = Nanos.FOREVER;

  private static final class Entry {
    long last;
    long amount;
  }

  SlidingWindow(Meter meter, long capacity, long span) {
    super(meter);
    this.capacity = capacity;
    this.span = span;
  }

  /** Takes over the charges of the window that this one replaces. */
  void inherit(SlidingWindow previous, long now) {
    previous.expire(now);
    entries.putAll(previous.entries);
    spent = previous.spent;
    nextExpiry = now;
  }

  /** Books a new charge. */
  void add(long amount, long now) {
    expire(now);
    Map.Entry<Long, Entry> newest = entries.lastEntry();
    Entry entry;
    if (newest != null && now - newest.getKey() <= span / ENTRIES) {
      entry = newest.getValue();
    } else {
      entry = new Entry();
      entries.put(now, entry);
    }
    entry.last = now;
    entry.amount += amount;
    spent += amount;
    nextExpiry = Math.min(nextExpiry, now + span);
  }

  /** Takes an amount off the oldest charges. */
  void forgive(long amount) {
    for (var oldest = entries.values().iterator(); amount > 0 && oldest.hasNext(); ) {
      Entry entry = oldest.next();
      long part = Math.min(amount, entry.amount);
      entry.amount -= part;
      spent -= part;
      amount -= part;
      if (entry.amount == 0) {
        oldest.remove();
      }
    }
  }

  @Override
  double capacity() {
    return (double) capacity;
  }

  @Override
  double available(long now) {
    expire(now);
    return (double) (capacity - spent);
  }

  @Override
  long waitFor(double level, long now) {
    double lack = level - available(now);
    long wait = 0;
    for (var oldest = entries.values().iterator(); lack > 0 && oldest.hasNext(); ) {
      Entry entry = oldest.next();
      lack -= (double) entry.amount;
      wait = entry.last + span - now;
    }
    return wait;
  }

  /** An overrun is debt from now on. A refund comes off its call's charge, if that still counts. */
  @Override
  void book(long amount, Stamp sent, long now) {
    if (amount >= 0) {
      add(amount, now);
      return;
    }
    expire(now);
    Map.Entry<Long, Entry> found = entries.floorEntry(sent.time);
    if (found != null && sent.time <= found.getValue().last) {
      long change = Math.max(amount, -found.getValue().amount);
      found.getValue().amount += change;
      spent += change;
    }
  }

  private void expire(long now) {
    while (now >= nextExpiry) {
      Map.Entry<Long, Entry> oldest = entries.firstEntry();
      nextExpiry = oldest == null ? Nanos.FOREVER : oldest.getValue().last + span;
      if (oldest != null && now >= nextExpiry) {
        spent -= oldest.getValue().amount;
        entries.remove(oldest.getKey());
      }
    }
  }
}
