package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Has the last word on each grant that this replica's ledger has booked, and keeps others informed.
 * But for {@link #keyOf}, it is called under the lock, so it must do its work later.
 */
public interface Confirmer {
  /** The hold of a call that has nothing beyond this replica. */
  Gate.Hold NOTHING_HELD =
      new Gate.Hold() {
        @Override
        public void resize(int slots, long tokens) {}

        @Override
        public void settle(QuotaCost change) {}
      };

  /** For a bulkhead that shares nothing: its own ledger is the last word. */
  Confirmer LOCAL = (ticket, patience, afterLock) -> 0;

  /**
   * Returns how many calls of {@link Engine#answer} follow, whatever happens: none if the grant
   * stands at once, and two if its deployment is asked as well; a hold that is given there is also
   * called under the lock.
   *
   * @param afterLock runs work once the lock is released
   */
  int confirm(Ticket ticket, Gate.Patience patience, Executor afterLock);

  /** Returns the name under which an upstream is known to all who share the limits. */
  default String keyOf(String upstream) {
    return upstream;
  }

  /** Passes on news to the gate of a deployment, or with null of the bulkhead, if there is one. */
  default void tell(@Nullable String deployment, Consumer<Gate> news, Executor afterLock) {}

  /** Leaves the store of the shared limits, if there is one. */
  default void close(Executor afterLock) {}
}
