package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.time.Alarm;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A call's stay in the queue. Its verdict is written once, under the lock, by whichever of a grant,
 * a timeout, an interrupt or a close gets there first; capacity is taken only if the grant does.
 */
final class Wait extends Waiter implements Runnable {
  final Ticket ticket;

  /** Gets the verdict, outside the lock. If null, the thread that began the wait is unparked. */
  private final @Nullable Consumer<Wait> onVerdict;

  private final @Nullable Thread thread;

  /** Times it for the listeners, if there were any on arrival. */
  final @Nullable Stopwatch stopwatch;

  @Nullable Alarm timeout;
  volatile @Nullable Admission verdict;

  /** Whether this is a newcomer at the gate of the shared limits, which has never been queued. */
  volatile boolean unqueued;

  /** The round in which that gate last denied it. */
  long deniedInRound;

  Wait(Ticket ticket, @Nullable Stopwatch stopwatch, @Nullable Consumer<Wait> onVerdict) {
    super(ticket);
    this.ticket = ticket;
    this.stopwatch = stopwatch;
    this.onVerdict = onVerdict;
    this.thread = onVerdict == null ? Thread.currentThread() : null;
  }

  /** Lets the thread that began the wait look at it again. */
  void wake() {
    LockSupport.unpark(thread);
  }

  /** Passes on the verdict. */
  @Override
  public void run() {
    if (timeout != null) {
      timeout.cancel();
    }
    if (onVerdict == null) {
      wake();
    } else {
      onVerdict.accept(this);
    }
  }
}
