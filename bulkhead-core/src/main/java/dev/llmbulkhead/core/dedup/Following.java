package dev.llmbulkhead.core.dedup;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Stopwatch;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.dedup.Flight;
import dev.llmbulkhead.dedup.Follower;
import dev.llmbulkhead.dedup.Landing;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.UnaryOperator;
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
    boolean betterPlaced = (ticket.isHighPriority() && !flight.isUrgent()) || ticket.hasOrigin();
    return (flight.isQueued() && betterPlaced) || now - flight.began() >= STUCK;
  }

  /** Returns the follower's outcome, or null if it was interrupted or timed out first. */
  @Nullable Landing await(Flight flight, Follower follower) {
    UnaryOperator<Duration> askAgainIn = ticket.options().followerPatience().orElse(null);
    long joined = time.nanoTime();
    long since = 0;
    Alarm expiry = null;
    Alarm patience = null;
    Landing outcome = null;
    try (Alarm stuck = Alarm.waking(time, flight.began() + STUCK - joined)) {
      while (follower.outcome() == null && !Thread.currentThread().isInterrupted()) {
        long now = time.nanoTime();
        boolean bounded = timeout != Alarm.NEVER && (ownTimeout || flight.isQueued());
        if (stuck.hasRung() || outgrows(ticket, flight, now)) {
          outcome = Landing.Signal.START_AGAIN;
          break;
        } else if (bounded && expiry == null) {
          since = now;
          expiry = Alarm.waking(time, timeout - spent);
        } else if (bounded && expiry != null && expiry.hasRung()) {
          break;
        } else if (askAgainIn != null && (patience == null || patience.hasRung())) {
          long waited = Math.max(0, Math.min(now - joined, now - flight.leftQueueAt(now)));
          patience =
              Alarm.waking(
                  time, Math.max(1, Alarm.nanos(askAgainIn.apply(Duration.ofNanos(waited)))));
        } else {
          LockSupport.park(this);
        }
      }
    } finally {
      if (patience != null) {
        patience.close();
      }
      if (expiry != null) {
        expiry.close();
        long now = time.nanoTime();
        spent += Math.max(0, (ownTimeout ? now : flight.leftQueueAt(now)) - since);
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
