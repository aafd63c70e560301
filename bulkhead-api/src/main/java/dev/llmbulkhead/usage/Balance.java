package dev.llmbulkhead.usage;

import dev.llmbulkhead.snapshot.Snapshots;
import java.math.BigDecimal;
import java.time.Instant;

/** How an account stands against one of its limits. Amounts are in the limit's unit, and exact. */
public sealed interface Balance permits Snapshots.Balance {
  /** Returns whose it is. */
  Account account();

  /** Returns the limit. */
  Allowance limit();

  /** Returns what has been {@linkplain Usage#grant granted} on top of it for this cycle. */
  BigDecimal granted();

  /** Returns what calls have used in this cycle. A running call has used only its one request. */
  BigDecimal used();

  /** Returns the most that running calls may still use. */
  BigDecimal held();

  /** Returns what a new call can have: the limit and grants, less what is used and held, or 0. */
  default BigDecimal left() {
    BigDecimal left = limit().amount().add(granted()).subtract(used()).subtract(held());
    return limit().unit().amount(0).max(left);
  }

  /** Returns when all that is now used will have lapsed: for a calendar's cycle, its end. */
  Instant resetsAt();
}
