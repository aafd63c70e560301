package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.time.Instant;

/** One allowance, in a store's terms. */
final class Cap {
  final Counter counter;
  final long amount;

  /** The calendar's span that was last asked for, as a zone's rules are slow to apply. */
  private volatile Span span = new Span(0, 0);

  private record Span(long from, long end) {}

  Cap(Counter counter, long amount) {
    this.counter = counter;
    this.amount = amount;
  }

  /** Money is counted across all of a store's bulkheads, and the rest under a bulkhead's name. */
  static Cap of(Allowance limit, String usageName) {
    Unit unit = limit.unit();
    return new Cap(
        new Counter(unit == Unit.MONEY ? "" : usageName, unit, limit.cycle(), false),
        unit.count(limit.amount()));
  }

  boolean isMoney() {
    return counter.unit() == Unit.MONEY;
  }

  long lapseOf(long now) {
    Cycle cycle = counter.cycle();
    if (cycle.kind() == Cycle.Kind.ROLLING) {
      return cycle.lapseOf(now);
    }
    Span known = span;
    if (now < known.from || now >= known.end) {
      known = new Span(now, cycle.lapseOf(now));
      span = known;
    }
    return known.end;
  }

  Balance balance(Account account, Statement statement, long now) {
    Unit unit = counter.unit();
    long resetsAt = counter.cycle().kind() == Cycle.Kind.ROLLING ? now : lapseOf(now);
    for (Entry entry : statement.entries()) {
      if (entry.counter().equals(counter) && entry.amount() > 0) {
        resetsAt = Math.max(resetsAt, entry.lapsesAt());
      }
    }
    return new Snapshots.Balance(
        account,
        new Allowance(unit, unit.amount(amount), counter.cycle()),
        unit.amount(statement.total(counter.grants())),
        unit.amount(statement.total(counter)),
        unit.amount(statement.held().getOrDefault(counter, 0L)),
        Instant.ofEpochMilli(resetsAt));
  }
}
