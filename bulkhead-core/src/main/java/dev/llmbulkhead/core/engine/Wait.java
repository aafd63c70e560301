package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.time.Alarm;
import org.jspecify.annotations.Nullable;

/**
 * A call's wait for its verdict, in the queue or for its grant to be confirmed. The verdict is
 * written once, under the lock, by whichever of a grant, a timeout, an interrupt or a close gets
 * there first; capacity is taken only if the grant does.
 */
public final class Wait extends Waiter {
  final Ticket ticket;
  @Nullable Alarm timeout;

  /** The round in which its grant was last denied. */
  long deniedInRound;

  // Links all open waits, in a list that no error can leave half changed.
  @Nullable Wait older;
  @Nullable Wait newer;

  /** Runs outside the lock whenever the wait has changed, and perhaps when it has not. */
  private volatile @Nullable Runnable onChange;

  /** Whether it has been in the queue. A newcomer that is being confirmed has not. */
  volatile boolean queued;

  volatile boolean decided;

  Wait(Ticket ticket, Runnable onChange) {
    super(ticket);
    this.ticket = ticket;
    this.onChange = onChange;
  }

  public boolean isDecided() {
    return decided;
  }

  void wake() {
    Runnable listener = onChange;
    boolean last = decided;
    if (last && timeout != null) {
      timeout.cancel();
    }
    if (listener != null) {
      listener.run();
    }
    if (last) {
      // It may hold a future, and so a permit that its owner has dropped.
      onChange = null;
    }
  }
}
