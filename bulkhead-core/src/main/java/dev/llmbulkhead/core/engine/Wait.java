package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Shortage;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.jspecify.annotations.Nullable;

/**
 * A call's wait for its verdict, in the queue or for its grant to be confirmed. The verdict is
 * written once, under the lock, by whichever of a grant, a timeout, an interrupt or a close gets
 * there first; capacity is taken only if the grant does.
 */
public final class Wait extends Waiter {
  final Ticket ticket;

  /** The timers that run for as long as it has no verdict. */
  final List<Alarm> alarms = new CopyOnWriteArrayList<>();

  /** The one of those that ends it, if it has a timeout. */
  @Nullable Alarm expiry;

  /** Its place among those that wait for an allowance, and what it last lacked there. */
  Parking.@Nullable Place place;

  @Nullable Shortage shortage;

  /** When it joined the queue. */
  long since;

  /** What was last asked about its grant. */
  Confirmations.@Nullable Question question;

  /** The round in which its grant was last denied. */
  long deniedInRound;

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
    if (last) {
      alarms.forEach(Alarm::close);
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
