package dev.llmbulkhead.core;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.dedup.Flight;
import dev.llmbulkhead.dedup.Follower;
import dev.llmbulkhead.dedup.Outcome;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One call's waiting for its leaders, of which there are several if the first is refused. The
 * call's own timeout bounds all of that. The bulkhead's queue timeout bounds only the part spent
 * behind a leader that is itself queued.
 */
final class Following {
  private final Ticket ticket;
  private final TimeSource time;
  private final boolean ownTimeout;
  private final long timeout;
  private final @Nullable Stopwatch stopwatch;
  private long spent;

  Following(Ticket ticket) {
    Bulkhead bulkhead = ticket.bulkhead;
    this.ticket = ticket;
    this.time = bulkhead.time;
    this.ownTimeout = ticket.options.timeout().isPresent();
    this.timeout = bulkhead.admissions.timeoutOf(ticket);
    this.stopwatch = bulkhead.events.wanted() ? new Stopwatch(time) : null;
  }

  /** Returns the nanoseconds of the timeout that are used up. */
  long spent() {
    return spent;
  }

  /** Returns the follower's outcome, or null if it was interrupted or timed out first. */
  @Nullable Outcome await(Flight flight, Follower follower) {
    var expired = new Signal();
    Alarm alarm = null;
    long since = 0;
    Thread thread = Thread.currentThread();
    while (follower.outcome() == null && !thread.isInterrupted()) {
      boolean bounded = timeout != Alarm.NEVER && (ownTimeout || flight.isQueued());
      if (bounded && (expired.isRaised() || spent >= timeout)) {
        break;
      }
      if (bounded && alarm == null) {
        since = time.nanoTime();
        alarm = new Alarm(time, timeout - spent, expired);
        alarm.arm();
      } else {
        LockSupport.park(this);
      }
    }
    if (alarm != null) {
      alarm.cancel();
      spent +=
          Math.max(0, (ownTimeout ? time.nanoTime() : flight.leftQueueAt(time.nanoTime())) - since);
    }
    Outcome outcome = follower.outcome();
    if (outcome == null) {
      flight.leave(follower);
    }
    return outcome;
  }

  /** Refuses the call after {@link #await} gave up. Only observe mode gets its ticket back. */
  Ticket giveUp() {
    RejectReason reason =
        Thread.currentThread().isInterrupted() ? RejectReason.ABORTED : RejectReason.TIMEOUT;
    ticket.bulkhead.admissions.prepare(ticket);
    ticket.bulkhead.verdicts.refuse(ticket, reason, stopwatch, true).orElseThrow();
    return ticket;
  }
}
