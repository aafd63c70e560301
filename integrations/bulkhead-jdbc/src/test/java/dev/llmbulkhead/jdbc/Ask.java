package dev.llmbulkhead.jdbc;

import static dev.llmbulkhead.jdbc.Views.ready;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;

/** A call that asks for money: its tenant's, and that of all calls together. */
record Ask(Account tenant, Counter counter, long limit, long most, long now) implements Demand {
  static final Counter MONTH = new Counter("", Unit.MONEY, Cycle.month(ZoneOffset.UTC), false);
  static final Account ALL = Account.bulkhead("all");

  /** In the past, so that rows lapse by the tests' clock and not by the database's. */
  static final long START = Instant.parse("2025-03-10T12:00:00Z").toEpochMilli();

  static Ask of(String tenant, long limit, long most) {
    return new Ask(Account.tenant(tenant), MONTH, limit, most, START);
  }

  Ask at(long time) {
    return new Ask(tenant, counter, limit, most, time);
  }

  @Override
  public String plan() {
    return "plan of " + tenant.name();
  }

  @Override
  public boolean isTrial() {
    return false;
  }

  @Override
  public List<Draw> draws(Map<Counter, Long> ownLimits) {
    long lapsesAt = counter.cycle().lapseOf(now);
    return List.of(
        new Draw(tenant, counter, ownLimits.getOrDefault(counter, limit), lapsesAt, most),
        new Draw(ALL, counter, Unit.MOST, lapsesAt, most));
  }

  /** Makes the call at its worst case, and says whether it was admitted. */
  boolean spendOn(UsageStore store) {
    if (ready(store.hold(this)) instanceof Answer.Hold hold) {
      hold.settle(_ -> most);
      return true;
    }
    return false;
  }

  long spentOn(UsageStore store) {
    return ready(store.read(tenant, now)).total(counter);
  }
}
