package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * What this replica holds of each account, and the charges that the server has yet to get. Charges
 * are summed by slice, so a long outage takes no more memory than a short one.
 */
final class UsageHoldings {
  /** An entry, and for how many milliseconds it counted when it was made. */
  record Charge(Account account, Entry entry, long life) {
    private Charge plus(Charge other) {
      long sum = Math.clamp(entry.amount() + other.entry.amount(), -Unit.MOST, Unit.MOST);
      long lapsesAt = Math.max(entry.lapsesAt(), other.entry.lapsesAt());
      return new Charge(
          account, new Entry(entry.counter(), lapsesAt, sum), Math.max(life, other.life));
    }
  }

  private static final class Line {
    long held;
    final TreeMap<Long, Charge> bySlice = new TreeMap<>();
  }

  private final Map<Account, Map<Counter, Line>> accounts = new HashMap<>();
  private final LinkedHashSet<Account> changed = new LinkedHashSet<>();

  boolean isEmpty() {
    return accounts.isEmpty();
  }

  boolean hasNews() {
    return !changed.isEmpty();
  }

  /** Notes a hold that the server has booked itself. */
  void granted(Draw draw) {
    if (draw.hold() > 0) {
      line(draw.account(), draw.counter()).held += draw.hold();
    }
  }

  /** Changes what is held for a draw that was made at {@code drawnAt}, and what it has spent. */
  void change(Draw draw, long drawnAt, long held, long spent) {
    if (held != 0) {
      line(draw.account(), draw.counter()).held += held;
      changed.add(draw.account());
    }
    if (spent != 0) {
      var entry = new Entry(draw.counter(), draw.lapsesAt(), Math.min(spent, Unit.MOST));
      add(new Charge(draw.account(), entry, draw.lapsesAt() - drawnAt));
    }
  }

  private void add(Charge charge) {
    Entry entry = charge.entry();
    TreeMap<Long, Charge> bySlice = line(charge.account(), entry.counter()).bySlice;
    bySlice.merge(entry.slice(), charge, Charge::plus);
    long lapsed = entry.lapsesAt() - 2 * entry.counter().cycle().length().toMillis();
    while (bySlice.firstEntry().getValue().entry().lapsesAt() < lapsed) {
      bySlice.pollFirstEntry();
    }
    changed.add(charge.account());
  }

  /** Takes back the charges of an exchange that did not count, and has all holds stated anew. */
  void restore(List<Charge> charges) {
    charges.forEach(this::add);
    changed.addAll(accounts.keySet());
  }

  /** Writes the changes of up to {@code most} accounts, the oldest first. */
  void writeSome(UsageExchange exchange, int most) {
    for (int i = 0; i < most && hasNews(); i++) {
      write(changed.getFirst(), exchange);
    }
  }

  /** Writes an account's changes. A release goes with its charge, so no room shows in between. */
  void write(Account account, UsageExchange exchange) {
    if (!changed.remove(account)) {
      return;
    }
    Map<Counter, Line> lines = Objects.requireNonNull(accounts.get(account));
    lines.forEach(
        (counter, line) -> {
          exchange.setHold(account, counter, line.held);
          for (Charge charge : line.bySlice.values()) {
            exchange.add(account, charge.entry(), charge.life());
            exchange.charges.add(charge);
          }
          line.bySlice.clear();
        });
    lines.values().removeIf(line -> line.held == 0);
    if (lines.isEmpty()) {
      accounts.remove(account);
    }
  }

  private Line line(Account account, Counter counter) {
    return accounts
        .computeIfAbsent(account, absent -> new HashMap<>(4))
        .computeIfAbsent(counter, absent -> new Line());
  }
}
