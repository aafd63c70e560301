package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A call's arrival: it runs now, waits or is refused, in one step. */
record Admissions(
    Ledger ledger,
    Reports reports,
    WaitingRoom room,
    Bills bills,
    Parking parking,
    Verdicts verdicts,
    Rejections rejections,
    Confirmations confirmations,
    Dispatcher dispatcher,
    boolean requiresTenant) {

  /**
   * Decides on a newcomer, and returns its wait, or null if it has its verdict.
   *
   * @param parent the running call that it is an attempt of, if any
   * @param timeout the nanoseconds that it may still wait
   * @param onChange hears of the wait's progress; null to unpark this thread
   */
  @Nullable Wait arrive(
      Ticket ticket, @Nullable Ticket parent, long timeout, @Nullable Runnable onChange) {
    Wait wait = decide(ticket, parent, timeout, onChange);
    // Even a call that runs unbooked changes what its upstream allows the waiters.
    if (ticket.phase == Phase.RUNNING || ticket.phase == Phase.CONFIRMING) {
      dispatcher.holdingsChanged(ticket);
    } else if (wait == null) {
      passedBy(ticket);
    }
    return wait;
  }

  /** A call that only looked may have had an upstream's waiters set aside, which reorders them. */
  private void passedBy(Ticket ticket) {
    if (room.pending() > 0 && room.waitsForAll(ticket)) {
      dispatcher.dispatch();
    }
  }

  private @Nullable Wait decide(
      Ticket ticket, @Nullable Ticket parent, long timeout, @Nullable Runnable onChange) {
    boolean prepaid = plan(ticket, parent);
    RejectReason barred = barred(ticket, parent);
    if (barred != null) {
      verdicts.refuse(ticket, rejections.of(ticket, barred), false);
      return null;
    }
    if (parent != null) {
      Attempts attempts = parent.attempts();
      ticket.attempt(parent, prepaid);
      ticket.parent = parent;
      attempts.open++;
      if (!prepaid && !attempts.chargeTaken && parent.trip != null) {
        // It goes elsewhere, so the call's own place on a deployment is of no more use.
        reports.settleQuota(
            parent,
            new Ending(
                parent.trip.wasTurnedAway() ? Outcome.FAILED : Outcome.UNSENT,
                null,
                false,
                Duration.ZERO));
        dispatcher.holdingsChanged(parent);
      }
      attempts.chargeTaken = true;
      bills.attempt(ticket, parent);
      if (parent.kind() == Kind.BYPASSED) {
        verdicts.runUnbooked(ticket, false);
        return null;
      }
      if (prepaid) {
        ticket.hold = parent.hold;
        ticket.holdAtDeployment = parent.holdAtDeployment;
      }
    }
    return place(
        ticket, parent != null && parent.isBatchWork() ? ticket.timeout() : timeout, onChange);
  }

  /** Gives a newcomer its route, and returns whether it is to use the charge of its parent. */
  boolean plan(Ticket ticket, @Nullable Ticket parent) {
    boolean first = parent != null && (parent.attempts == null || !parent.attempts.chargeTaken);
    Router router = ledger.providers().router();
    if (ticket.trip == null) {
      return first;
    }
    if (parent != null) {
      return router.planAttempt(ticket, ticket.trip, Objects.requireNonNull(parent.trip), first);
    }
    router.plan(ticket, ticket.trip);
    return false;
  }

  /**
   * Lets a newcomer start, wait or be refused. It has a wait already if it has been denied once.
   */
  @Nullable Wait place(Ticket ticket, long left, @Nullable Runnable onChange) {
    Obstacle obstacle = check(ticket, left);
    Shortage shortage = ticket.bill == null ? null : shortage(ticket, obstacle != null, left);
    if (obstacle == null && shortage == null) {
      return start(ticket, left, onChange);
    }
    Rejection rejection = whyNotWait(ticket, obstacle, shortage, left);
    if (rejection != null) {
      verdicts.refuse(ticket, rejection, left < ticket.timeout());
      return null;
    }
    Wait wait = open(ticket, onChange);
    dispatcher.enqueue(wait, left, shortage);
    return wait;
  }

  /**
   * Returns the allowance that a newcomer lacks, or that others wait for ahead of it. If there is
   * none it gets its hold, unless this is a trial or the store answers later.
   */
  private @Nullable Shortage shortage(Ticket ticket, boolean trial, long timeout) {
    Shortage ahead = parking.ahead(ticket);
    if (ahead != null && dispatcher.mayWaitOut(ticket, ahead, timeout)) {
      return ahead;
    }
    Shortage own = bills.decide(ticket, trial);
    // While it waits for something else, the holds in its way may end.
    boolean mayPass =
        own != null && own.least() == 0 && !room.waitsForAll(ticket) && room.check(ticket) != null;
    return mayPass ? null : own;
  }

  /** Closing does not cut off the attempts of a call that is running. */
  private @Nullable RejectReason barred(Ticket ticket, @Nullable Ticket parent) {
    if (Thread.currentThread().isInterrupted()) {
      return RejectReason.ABORTED;
    }
    if (parent != null) {
      return null;
    }
    if (verdicts.closed) {
      return RejectReason.SHUTDOWN;
    }
    return requiresTenant && ticket.tenantName() == null ? RejectReason.NO_TENANT : null;
  }

  /** Returns what keeps a newcomer from starting. A guess does only if the call can wait. */
  private @Nullable Obstacle check(Ticket ticket, long timeout) {
    if (!room.waitsForAll(ticket)) {
      return confirmations.screen(ticket, room.check(ticket));
    }
    ticket.allow(Leeway.WAITS);
    Obstacle obstacle = confirmations.screen(ticket, room.check(ticket));
    if (obstacle != Obstacle.UPSTREAM || isObserved(ticket, obstacle)) {
      return obstacle;
    }
    boolean full = room.isFullFor(ticket);
    boolean cannotWait =
        timeout <= 0 || verdicts.closed || (full && ledger.limits().maxQueue() == 0);
    return (cannotWait || full)
            && room.isHeldByGuess(ticket, cannotWait ? Leeway.NONE : Leeway.QUEUE_FULL)
        ? null
        : obstacle;
  }

  private @Nullable Wait start(Ticket ticket, long timeout, @Nullable Runnable onChange) {
    Gate.Patience patience = patienceOf(ticket, timeout);
    room.start(ticket);
    Confirmations.Question question = confirmations.ask(ticket, patience, timeout);
    if (question == null) {
      verdicts.grant(ticket);
      return null;
    }
    Wait wait = open(ticket, onChange);
    confirmations.open(wait, question);
    return wait;
  }

  private Gate.Patience patienceOf(Ticket ticket, long timeout) {
    if (room.waitsForAll(ticket)) {
      boolean hasQueue = ticket.kind() != Kind.CALL || ledger.limits().maxQueue() > 0;
      boolean waits =
          hasQueue
              && timeout > 0
              && ticket.leeway() == Leeway.WAITS
              && !isObserved(ticket, Obstacle.QUOTA);
      return waits ? Gate.Patience.ANYTHING : Gate.Patience.NONE;
    }
    boolean waits = timeout > 0 && ticket.kind() == Kind.CALL && !room.isFullFor(ticket);
    return waits ? Gate.Patience.SLOT : Gate.Patience.NONE;
  }

  private Wait open(Ticket ticket, @Nullable Runnable onChange) {
    if (ticket.wait != null) {
      return ticket.wait;
    }
    Thread caller = Thread.currentThread();
    var wait = new Wait(ticket, onChange != null ? onChange : () -> LockSupport.unpark(caller));
    ticket.wait = wait;
    verdicts.waits.add(wait);
    return wait;
  }

  /** In a fair queue a wait is what a limit does to a call, so observe mode must not have one. */
  private boolean isObserved(Ticket ticket, Obstacle obstacle) {
    return !ticket.isBatchWork() && ticket.overrides(obstacle.reason());
  }

  /** Returns why a call that cannot start may not wait either, or null if it may. */
  private @Nullable Rejection whyNotWait(
      Ticket ticket, @Nullable Obstacle obstacle, @Nullable Shortage shortage, long timeout) {
    if (shortage != null) {
      return whyNotWait(ticket, shortage, timeout);
    }
    return obstacle == null ? null : whyNotWait(ticket, obstacle, timeout);
  }

  @Nullable Rejection whyNotWait(Ticket ticket, Shortage shortage, long timeout) {
    ticket.heldBy = shortage.limit();
    if (!dispatcher.mayWaitOut(ticket, shortage, timeout)) {
      return rejections.of(ticket, shortage);
    }
    Obstacle forEver = ledger.checkWhenIdle(ticket);
    if (forEver != null) {
      return rejections.of(ticket, forEver);
    }
    return room.isFullFor(ticket) && parking.displacedBy(ticket) == null
        ? rejections.of(ticket, RejectReason.QUEUE_LIMIT)
        : null;
  }

  @Nullable Rejection whyNotWait(Ticket ticket, Obstacle obstacle, long timeout) {
    ticket.heldBy = rejections.limitOf(ticket, obstacle);
    Limits limits = ledger.limits();
    if (room.waitsForAll(ticket) && !verdicts.closed) {
      Obstacle forEver = ledger.checkWhenIdle(ticket);
      if (forEver != null || isObserved(ticket, obstacle)) {
        return rejections.of(ticket, forEver != null ? forEver : obstacle);
      }
      if (timeout != Alarm.NEVER && outlasts(ledger.providers().leastDelay(ticket), timeout)) {
        return rejections.of(ticket, Obstacle.QUOTA);
      }
    } else if (obstacle != Obstacle.SLOTS || limits.maxConcurrent() == 0) {
      return rejections.of(ticket, obstacle);
    }
    if (room.isFullFor(ticket)) {
      if (limits.maxQueue() == 0) {
        return rejections.of(ticket, obstacle);
      }
      if (parking.displacedBy(ticket) == null) {
        return rejections.of(ticket, RejectReason.QUEUE_LIMIT);
      }
    }
    Obstacle deadlock = room.deadlock(ticket);
    if (deadlock != null) {
      return rejections.of(ticket, deadlock, Constraint.NESTING);
    }
    return timeout <= 0 ? rejections.of(ticket, RejectReason.TIMEOUT) : null;
  }

  /** A quota of 0 is a pause that a new revision may end at any time. */
  static boolean outlasts(long quotaDelay, long timeout) {
    return quotaDelay > Math.max(0, timeout) && quotaDelay < Alarm.NEVER;
  }

  /** Returns what {@link #arrive} would decide for an enforced call, booking nothing for it. */
  Preview preview(Ticket ticket, @Nullable Ticket parent) {
    boolean prepaid = plan(ticket, parent);
    RejectReason barred = barred(ticket, parent);
    if (parent != null) {
      ticket.attempt(parent, prepaid);
      ticket.parent = parent;
    }
    boolean decided = barred != null || (parent != null && parent.kind() == Kind.BYPASSED);
    Obstacle obstacle = decided ? null : check(ticket, ticket.timeout());
    Shortage shortage = decided || parent != null ? null : shortage(ticket, true, ticket.timeout());
    Rejection rejection =
        barred != null
            ? rejections.of(ticket, barred)
            : whyNotWait(ticket, obstacle, shortage, ticket.timeout());
    Preview.Outcome outcome =
        obstacle == null && shortage == null ? Preview.Outcome.ADMITTED : Preview.Outcome.QUEUED;
    var preview =
        new Preview(
            rejection == null ? outcome : Preview.Outcome.REJECTED,
            ledger.limits().revision(),
            rejection == null ? rejections.capacity(ticket) : rejection.capacity(),
            Optional.ofNullable(rejection));
    passedBy(ticket);
    return preview;
  }
}
