package dev.llmbulkhead.usage.store;

import dev.llmbulkhead.usage.Account;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One call's request to a store. Its methods are quick, and may be called under a lock. */
public interface Demand {
  /** Returns the time by the bulkhead's clock, which does not step back for a small correction. */
  long now();

  /** Returns the call's tenant. */
  Account tenant();

  /** Returns the call's class, if any. A grant keeps it for as long as the tenant has entries. */
  @Nullable String plan();

  /** Returns whether this only asks. Its hold takes nothing, and is never settled. */
  boolean isTrial();

  /**
   * Returns the call's draws, of which no two have the same account and counter.
   *
   * @param ownLimits all that {@link dev.llmbulkhead.usage.UsageStore#setLimits} has stored for the
   *     tenant. A remote store may guess them, if it checks the guess when it takes the draws.
   */
  List<Draw> draws(Map<Counter, Long> ownLimits);
}
