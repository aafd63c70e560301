package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.spi.BulkheadConfig;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A call's arrival: it runs now, waits or is refused, in one step under the lock. */
final class Admissions {
  private final Books books;
  private final Ledger ledger;
  private final WaitingRoom room;
  private final Verdicts verdicts;
  private final Dispatcher dispatcher;
  private final Events events;
  private final TimeSource time;
  private final long queueTimeout;

  Admissions(
      BulkheadConfig config,
      Books books,
      Verdicts verdicts,
      Dispatcher dispatcher,
      Events events,
      TimeSource time) {
    this.books = books;
    this.ledger = books.ledger;
    this.room = books.room;
    this.verdicts = verdicts;
    this.dispatcher = dispatcher;
    this.events = events;
    this.time = time;
    this.queueTimeout = Alarm.nanos(config.queueTimeout());
  }

  /** Admits or refuses a call, blocking while it waits. */
  Admission admit(Ticket ticket) {
    Object entry = arrive(ticket, 0, null);
    return entry instanceof Wait wait ? await(wait) : (Admission) entry;
  }

  /**
   * Decides on a newcomer.
   *
   * @param spent nanoseconds of its timeout that are already used up
   * @param onVerdict hears the end of a wait; if null, this thread is unparked instead
   * @return its {@link Admission}, or the {@link Wait} to {@link #collect} that from. Not wrapping
   *     the two in one type saves a plain call its only other allocation.
   */
  Object arrive(Ticket ticket, long spent, @Nullable Consumer<Wait> onVerdict) {
    Stopwatch stopwatch = events.wanted() ? new Stopwatch(time) : null;
    prepare(ticket);
    Object entry;
    books.lock();
    try {
      entry = arriveLocked(ticket, spent, stopwatch, onVerdict);
    } finally {
      books.unlock();
    }
    if (stopwatch != null && entry instanceof Admission verdict) {
      stopwatch.decided();
      verdicts.announce(ticket, verdict, stopwatch, false);
    }
    return entry;
  }

  /** Runs the estimator, if anything here will use its figures. */
  void prepare(Ticket ticket) {
    if (!ticket.hasReservation()
        && (ledger.needsReservations()
            || room.waitsForAll(ticket)
            || ticket.options.upstream().isPresent())) {
      ticket.reservation();
    }
  }

  private Object arriveLocked(
      Ticket ticket,
      long spent,
      @Nullable Stopwatch stopwatch,
      @Nullable Consumer<Wait> onVerdict) {
    String upstream = ticket.options.upstream().orElse(null);
    if (upstream != null) {
      ledger.quota().upstream(upstream);
      dispatcher.dispatchLocked();
    }
    Ticket parent = parentOfLocked(ticket);
    RejectReason barred = barredLocked(parent);
    if (barred != null) {
      return verdicts.refuseLocked(ticket, verdicts.rejectionLocked(ticket, barred), false);
    }
    if (parent != null && openAttemptLocked(ticket, parent)) {
      return verdicts.grantLocked(ticket);
    }
    if (books.sharing != null) {
      return books.sharing.admissions.arriveLocked(ticket, spent, stopwatch, onVerdict);
    }
    Obstacle obstacle = room.check(ticket);
    if (obstacle == null) {
      room.start(ticket);
      dispatcher.holdingsChangedLocked(ticket);
      return verdicts.grantLocked(ticket);
    }
    return holdLocked(ticket, obstacle, spent, stopwatch, onVerdict);
  }

  /** Closing does not cut off the attempts of a call that is running. */
  private @Nullable RejectReason barredLocked(@Nullable Ticket parent) {
    if (Thread.currentThread().isInterrupted()) {
      return RejectReason.ABORTED;
    }
    return books.closed && parent == null ? RejectReason.SHUTDOWN : null;
  }

  /** Returns the running call of this bulkhead that {@code ticket} is an attempt of, if any. */
  private static @Nullable Ticket parentOfLocked(Ticket ticket) {
    if (ticket.options.enclosingCall().orElse(null) instanceof Ticket call
        && call.bulkhead.equals(ticket.bulkhead)) {
      Ticket root = Objects.requireNonNullElse(call.parent(), call);
      return root.ended ? null : root;
    }
    return null;
  }

  /** Returns whether the attempt is paid for already, and so needs no decision. */
  private static boolean openAttemptLocked(Ticket ticket, Ticket parent) {
    boolean paid = becomeAttemptLocked(ticket, parent);
    Attempts attempts = parent.attemptsLocked();
    attempts.open++;
    if (!attempts.chargeTaken) {
      attempts.chargeTaken = true;
      ticket.inheritCharge(parent);
      ticket.extrasLocked().sharedHold = parent.extrasLocked().sharedHold;
    }
    return paid;
  }

  /** Leaves {@code parent} as it is, and returns whether the attempt would be paid for already. */
  private static boolean becomeAttemptLocked(Ticket ticket, Ticket parent) {
    ticket.askForQuotaOnly();
    ticket.extrasLocked().parent = parent;
    Attempts attempts = parent.extrasLocked().attempts;
    return attempts == null || !attempts.chargeTaken || parent.isBypassed();
  }

  /** Queues or refuses a call that cannot start. */
  Object holdLocked(
      Ticket ticket,
      Obstacle obstacle,
      long spent,
      @Nullable Stopwatch stopwatch,
      @Nullable Consumer<Wait> onVerdict) {
    long left = timeLeft(ticket, spent);
    Rejection rejection = whyNotWaitLocked(ticket, obstacle, left);
    if (rejection != null) {
      return verdicts.refuseLocked(ticket, rejection, spent > 0);
    }
    var wait = new Wait(ticket, stopwatch, onVerdict);
    queueLocked(wait, left);
    return wait;
  }

  /** Queues a call that may wait, for {@code left} nanoseconds at most. */
  void queueLocked(Wait wait, long left) {
    Ticket ticket = wait.ticket;
    if (room.isFullFor(ticket)) {
      dispatcher.refuseLocked(
          (Wait) Objects.requireNonNull(room.displacedBy(ticket)), RejectReason.QUEUE_LIMIT);
    }
    if (left != Alarm.NEVER) {
      wait.timeout = new Alarm(time, left, () -> dispatcher.withdraw(wait, RejectReason.TIMEOUT));
      books.deferLocked(wait.timeout::arm);
    }
    if (wait.stopwatch != null) {
      wait.stopwatch.decided();
    }
    room.add(wait);
    if (room.waitsForAll(ticket)) {
      // It may have changed whose turn it is, and may need the quota's alarm.
      dispatcher.dispatchLocked();
    }
  }

  /** Returns why a call that cannot start may not wait either, or null if it may. */
  @Nullable Rejection whyNotWaitLocked(Ticket ticket, Obstacle obstacle, long timeout) {
    Limits limits = ledger.limits();
    if (room.waitsForAll(ticket) && !books.closed) {
      Obstacle forEver = ledger.checkWhenIdle(ticket);
      if (forEver != null) {
        return verdicts.rejectionLocked(ticket, forEver);
      }
      if (timeout != Alarm.NEVER
          && ledger.hasQuota()
          && outlasts(ledger.leastQuotaDelay(ticket), timeout)) {
        return verdicts.rejectionLocked(ticket, Obstacle.QUOTA);
      }
    } else if (obstacle != Obstacle.SLOTS || limits.maxConcurrent() == 0) {
      return verdicts.rejectionLocked(ticket, obstacle);
    }
    if (room.isFullFor(ticket)) {
      if (limits.maxQueue() == 0) {
        return verdicts.rejectionLocked(ticket, obstacle);
      }
      if (room.displacedBy(ticket) == null) {
        return verdicts.rejectionLocked(ticket, RejectReason.QUEUE_LIMIT);
      }
    }
    return timeout <= 0 ? verdicts.rejectionLocked(ticket, RejectReason.TIMEOUT) : null;
  }

  /** A quota of 0 is a pause that a new revision may end at any time. */
  static boolean outlasts(long quotaDelay, long timeout) {
    return quotaDelay > Math.max(0, timeout) && quotaDelay < Alarm.NEVER;
  }

  /** Returns how long {@code ticket} may wait, in nanoseconds. */
  long timeoutOf(Ticket ticket) {
    Duration own = ticket.options.timeout().orElse(null);
    return own != null || ticket.isPatient() ? Alarm.nanos(own) : queueTimeout;
  }

  long timeLeft(Ticket ticket, long spent) {
    long timeout = timeoutOf(ticket);
    return timeout == Alarm.NEVER ? timeout : timeout - spent;
  }

  /** Returns whether {@code wait} is in the queue, first letting the gate answer a newcomer. */
  boolean awaitQueued(Wait wait) {
    while (wait.unqueued && wait.verdict == null && !Thread.currentThread().isInterrupted()) {
      LockSupport.park(this);
    }
    return !wait.unqueued;
  }

  /** Blocks until {@code wait} has its verdict. An interrupt asks for one, and its flag stays. */
  Admission await(Wait wait) {
    while (wait.verdict == null) {
      if (Thread.currentThread().isInterrupted()) {
        abort(wait);
      } else {
        LockSupport.park(this);
      }
    }
    return collect(wait);
  }

  /** Makes sure that {@code wait} has a verdict. It may be a grant that came first. */
  void abort(Wait wait) {
    if (wait.verdict == null) {
      dispatcher.withdraw(wait, RejectReason.ABORTED);
    }
  }

  /** Announces and returns the verdict of a wait that has one. */
  Admission collect(Wait wait) {
    Admission verdict = Objects.requireNonNull(wait.verdict);
    verdicts.announce(wait.ticket, verdict, wait.stopwatch, !wait.unqueued);
    return verdict;
  }

  /** Returns what {@link #arrive} would decide for an enforced call, changing nothing. */
  Preview preview(Ticket ticket) {
    prepare(ticket);
    books.lock();
    try {
      Ticket parent = parentOfLocked(ticket);
      RejectReason barred = barredLocked(parent);
      boolean decided = barred != null || (parent != null && becomeAttemptLocked(ticket, parent));
      Obstacle obstacle = decided ? null : room.check(ticket);
      Rejection rejection = null;
      Preview.Outcome outcome = Preview.Outcome.ADMITTED;
      if (barred != null) {
        rejection = verdicts.rejectionLocked(ticket, barred);
      } else if (obstacle != null) {
        rejection = whyNotWaitLocked(ticket, obstacle, timeoutOf(ticket));
        outcome = Preview.Outcome.QUEUED;
      }
      return new Preview(
          rejection == null ? outcome : Preview.Outcome.REJECTED,
          ledger.limits().revision(),
          rejection == null ? verdicts.capacityLocked(ticket) : rejection.capacity(),
          Optional.ofNullable(rejection));
    } finally {
      books.unlock();
    }
  }
}
