package dev.llmbulkhead.usage.store;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** A store's answer to a {@link Demand}. */
public sealed interface Answer {
  /** Returns the draws that the store weighed, with the times of lapse that it gave them. */
  List<Draw> draws();

  /** A grant. It stands until it is settled, or until its replica is known to be dead. */
  non-sealed interface Hold extends Answer {
    /**
     * Gives back each draw's hold, and adds its cost, less what it {@linkplain Draw#spend spent} at
     * once, to its slice. This is called once, must not block or throw, and must survive an outage.
     *
     * @param cost what the call came to in each unit
     */
    void settle(ToLongFunction<Unit> cost);
  }

  /**
   * A refusal, which has taken nothing. A call that waits asks again, so the store owes it no news.
   *
   * @param draws all of the call's draws
   * @param statements those of the accounts that lacked room, if not more
   */
  record Denial(List<Draw> draws, Map<Account, Statement> statements) implements Answer {}
}
