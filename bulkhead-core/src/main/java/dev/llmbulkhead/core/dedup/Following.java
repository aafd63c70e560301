package dev.llmbulkhead.core.dedup;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Stopwatch;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.time.Signal;
import dev.llmbulkhead.dedup.Flight;
import dev.llmbulkhead.dedup.Follower;
import dev.llmbulkhead.dedup.Landing;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * One call's waiting for its leaders, of which there are several if the first is refused. The
 * call's own timeout bounds all of that. The bulkhead's queue timeout bounds only the part spent
 * behind a leader that is itself queued.
 */
final class Following {
  /** Far above any slow call. A leader that takes longer may be waiting for its own follower. */
  static final long STUCK = TimeUnit.HOURS.toNanos(1);

  private final Engine engine;
  private final Ticket ticket;
  private final TimeSource time;
  private final boolean ownTimeout;
  private final long timeout;
  private final @Nullable Stopwatch stopwatch;
  private long spent;

  Following(Engine engine, Ticket ticket) {
    this.engine = engine;
    this.ticket = ticket;
    this.time = engine.time();
    this.ownTimeout = ticket.options().timeout().isPresent();
    this.timeout = ticket.timeout();
    this.stopwatch = engine.listeners().exist() ? new Stopwatch(time) : null;
  }

  /** Returns the nanoseconds of the timeout that are used up. */
  long spent() {
    return spent;
  }

  /**
   * Returns whether a call must not wait for this leader: it is stuck, or it is queued and the call
   * has a better claim, or holds capacity that the leader may be waiting for.
   */
  static boolean outgrows(Ticket ticket, Flight flight, long now) {
    boolean betterPlaced = (ticket.isHighPriority() && !flight.isUrgent()) || ticket.isNested();
    return (flight.isQueued() && betterPlaced) || now - flight.began() >= STUCK;
  }

  /** Returns the follower's outcome, or null if it was interrupted or timed out first. */
  @Nullable Landing await(Flight flight, Follower follower) {
    var expired = new Signal();
    var stuck = new Alarm(time, flight.began() + STUCK - time.nanoTime(), new Signal());
    stuck.arm();
    Alarm alarm = null;
    long since = 0;
    var patience = new Patience(ticket.options(), flight, time);
    Landing outcome = follower.outcome();
    try {
      for (;
          outcome == null && !Thread.currentThread().isInterrupted();
          outcome = follower.outcome()) {
        boolean bounded = timeout != Alarm.NEVER && (ownTimeout || flight.isQueued());
        if (outgrows(ticket, flight, time.nanoTime())) {
          outcome = Landing.Signal.START_AGAIN;
          break;
        } else if (bounded && (expired.isRaised() || spent >= timeout)) {
          break;
        } else if (bounded && alarm == null) {
          since = time.nanoTime();
          alarm = new Alarm(time, timeout - spent, expired);
          alarm.arm();
        } else {
          patience.askIfDue();
          LockSupport.park(this);
        }
      }
    } finally {
      patience.cancel();
      stuck.cancel();
      if (alarm != null) {
        alarm.cancel();
        spent +=
            Math.max(
                0, (ownTimeout ? time.nanoTime() : flight.leftQueueAt(time.nanoTime())) - since);
      }
      if (follower.outcome() == null) {
        flight.leave(follower);
      }
    }
    return follower.outcome() != null ? follower.outcome() : outcome;
  }

  /** Refuses the call after {@link #await} gave up, unless observe mode lets it run. */
  void giveUp() {
    RejectReason reason =
        Thread.currentThread().isInterrupted() ? RejectReason.ABORTED : RejectReason.TIMEOUT;
    engine.refuse(ticket, reason, stopwatch, true);
  }
}
