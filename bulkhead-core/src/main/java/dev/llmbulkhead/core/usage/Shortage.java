package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * Why the store denied a call: of the limits without room, the one that holds it the longest.
 * Delays are in nanoseconds, and {@link Alarm#NEVER} if time brings no room.
 *
 * @param least the wait if running calls gave back all that they hold; 0 if only they are in the
 *     way
 * @param most the wait if they gave back nothing
 * @param needed what the call asks of the limit
 * @param neededForInput what it would ask if it had no output
 */
public record Shortage(Balance balance, long least, long most, long needed, long neededForInput) {
  /** With no timeout, a call waits only for a limit this short to come back. */
  private static final Duration SHORT = Duration.ofHours(1);

  static Shortage of(Bill bill, Answer.Denial denial, long now) {
    Shortage worst = null;
    for (Draw draw : denial.draws()) {
      Statement statement = denial.statements().getOrDefault(draw.account(), Statement.EMPTY);
      long held = statement.held().getOrDefault(draw.counter(), 0L);
      var shortage =
          new Shortage(
              new Cap(draw.counter(), draw.limit()).balance(draw.account(), statement, now),
              delay(draw, statement, 0, now),
              delay(draw, statement, held, now),
              draw.most(),
              bill.most(draw.counter().unit(), 0));
      worst = worst == null || WORSE.compare(shortage, worst) > 0 ? shortage : worst;
    }
    return Objects.requireNonNull(worst, "a denial's draws");
  }

  private static final Comparator<Shortage> WORSE =
      Comparator.comparing(Shortage::lacksPrice)
          .thenComparingLong(Shortage::least)
          .thenComparingLong(Shortage::most);

  private static long delay(Draw draw, Statement statement, long held, long now) {
    Counter grants = draw.counter().grants();
    long spent = statement.total(draw.counter());
    long granted = statement.total(grants);
    long at = now;
    List<Entry> lapses = new ArrayList<>(statement.entries());
    lapses.sort(Comparator.comparingLong(Entry::lapsesAt));
    for (Entry entry : lapses) {
      if (entry.lapsesAt() > at && draw.fits(spent, held, granted)) {
        break;
      }
      at = Math.max(at, entry.lapsesAt());
      spent -= entry.counter().equals(draw.counter()) ? entry.amount() : 0;
      granted -= entry.counter().equals(grants) ? entry.amount() : 0;
    }
    return draw.fits(spent, held, granted) ? Alarm.nanos(Duration.ofMillis(at - now)) : Alarm.NEVER;
  }

  public Account account() {
    return balance.account();
  }

  /** Returns whether nothing has been spent or given back between this and {@code other}. */
  public boolean hasFiguresOf(Shortage other) {
    return balance.used().compareTo(other.balance.used()) == 0
        && balance.held().compareTo(other.balance.held()) == 0;
  }

  public Optional<BigDecimal> worstCase() {
    return lacksPrice() ? Optional.empty() : Optional.of(balance.limit().unit().amount(needed));
  }

  private boolean lacksPrice() {
    return needed == Long.MAX_VALUE;
  }

  public RejectReason reason() {
    return lacksPrice() ? RejectReason.NO_PRICE : limit().reason();
  }

  public Limit limit() {
    boolean money = balance.limit().unit() == Unit.MONEY;
    return switch (account().kind()) {
      case TENANT -> money ? Limit.TENANT_SPEND : Limit.TENANT_QUOTA;
      case CLASS -> money ? Limit.CLASS_SPEND : Limit.CLASS_QUOTA;
      case BULKHEAD -> money ? Limit.TOTAL_SPEND : Limit.TOTAL_QUOTA;
    };
  }

  /** Returns whether the call could ever fit. As elsewhere, a limit of 0 is a pause. */
  public Rejection.Fit fit(boolean hasDefaultCap) {
    long limit = balance.limit().unit().count(balance.limit().amount());
    if (!lacksPrice() && (least < Alarm.NEVER || limit == 0)) {
      return Rejection.Fit.POSSIBLE;
    }
    return hasDefaultCap && neededForInput <= limit
        ? Rejection.Fit.NEVER_WITH_DEFAULT_OUTPUT_CAP
        : Rejection.Fit.NEVER;
  }

  /**
   * Returns whether it is worth waiting for {@code timeout} nanoseconds. Nobody wants a call with
   * no timeout to wait for next month.
   *
   * @param holdsEnd whether the running calls can be counted on to end meanwhile
   */
  public boolean endsWithin(long timeout, boolean holdsEnd) {
    long delay = holdsEnd ? least : most;
    return timeout == Alarm.NEVER
        ? delay == 0
            || (delay < Alarm.NEVER && balance.limit().cycle().length().compareTo(SHORT) <= 0)
        : delay < timeout;
  }
}
