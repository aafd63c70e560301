package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.BulkheadConfig;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Turns a decision into its permit or rejection, counts it, and tells the listeners. */
final class Verdicts {
  private final String name;
  private final Mode defaultMode;
  private final Books books;
  private final Ledger ledger;
  private final Events events;

  Verdicts(BulkheadConfig config, Books books, Events events) {
    this.name = config.name();
    this.defaultMode = config.mode();
    this.books = books;
    this.ledger = books.ledger;
    this.events = events;
  }

  /** Counts a call that the ledger has taken capacity for. */
  Ticket grantLocked(Ticket ticket) {
    ticket.limits = ledger.limits();
    if (!ticket.isQuotaOnly()) {
      books.inFlight++;
      ticket.account().tally().admitted(ticket);
    }
    return ticket;
  }

  /** Counts a refusal. In observe mode it may instead return the ticket, bypassed. */
  Admission refuseLocked(Ticket ticket, Rejection rejection, boolean waited) {
    RejectReason reason = rejection.reason();
    if (modeOf(ticket) == Mode.OBSERVE && ticket.options.shadowReasons().contains(reason)) {
      ticket.limits = ledger.limits();
      if (!ticket.isQuotaOnly()) {
        ticket.askForQuotaOnly();
        ticket.extrasLocked().bypassed = rejection;
        books.bypasses.started(reason, waited);
      }
      return ticket;
    }
    ticket.account().tally().rejected(reason);
    if (ticket.isQuotaOnly()) {
      ticket.bulkhead.releases.closeAttemptLocked(ticket);
    }
    return rejection;
  }

  /** Refuses a call that never came to the ledger. */
  Admission refuse(
      Ticket ticket, RejectReason reason, @Nullable Stopwatch stopwatch, boolean waited) {
    Admission verdict;
    books.lock();
    try {
      verdict = refuseLocked(ticket, rejectionLocked(ticket, reason), waited);
    } finally {
      books.unlock();
    }
    announce(ticket, verdict, stopwatch, waited);
    return verdict;
  }

  Mode modeOf(Ticket ticket) {
    return ticket.options.mode().orElse(defaultMode);
  }

  /** Describes a refusal that no limit caused. */
  Rejection rejectionLocked(Ticket ticket, RejectReason reason) {
    Optional<Constraint> constraint =
        reason == RejectReason.QUEUE_LIMIT ? Optional.of(Constraint.GLOBAL) : Optional.empty();
    return new Snapshots.Rejection(
        name,
        reason,
        constraint,
        ledger.limits().revision(),
        capacityLocked(ticket),
        Rejection.Fit.POSSIBLE,
        Optional.empty(),
        reason == RejectReason.TIMEOUT ? ledger.shortfall(ticket) : Optional.empty());
  }

  /** Describes a refusal by {@code obstacle}. */
  Rejection rejectionLocked(Ticket ticket, Obstacle obstacle) {
    Rejection.Fit fit = fitLocked(ticket);
    boolean timed = obstacle == Obstacle.QUOTA && fit == Rejection.Fit.POSSIBLE;
    return new Snapshots.Rejection(
        name,
        obstacle.reason(),
        Optional.of(obstacle.constraint()),
        ledger.limits().revision(),
        capacityLocked(ticket),
        fit,
        timed ? retryAfterLocked(ticket) : Optional.empty(),
        obstacle == Obstacle.QUOTA ? ledger.shortfall(ticket) : Optional.empty());
  }

  Capacity capacityLocked(Ticket ticket) {
    return ledger.capacity(ticket, books.room.pending());
  }

  private Optional<Duration> retryAfterLocked(Ticket ticket) {
    long delay = ledger.quotaDelay(ticket);
    return delay > 0 && delay < Alarm.NEVER
        ? Optional.of(Duration.ofNanos(delay))
        : Optional.empty();
  }

  private Rejection.Fit fitLocked(Ticket ticket) {
    if (ledger.checkWhenIdle(ticket) == null) {
      return Rejection.Fit.POSSIBLE;
    }
    if (!ticket.hasDefaultCap()) {
      return Rejection.Fit.NEVER;
    }
    var inputAlone = new Ticket(ticket.bulkhead, ticket.request, ticket.options);
    inputAlone.reserve(Reservation.of(ticket.reserved().input(), 0));
    return ledger.checkWhenIdle(inputAlone) == null
        ? Rejection.Fit.NEVER_WITH_DEFAULT_OUTPUT_CAP
        : Rejection.Fit.NEVER;
  }

  /** Tells the listeners of a verdict, before anybody else has the ticket. */
  void announce(Ticket ticket, Admission verdict, @Nullable Stopwatch stopwatch, boolean waited) {
    if (!events.wanted()) {
      return;
    }
    Duration deciding = stopwatch == null ? Duration.ZERO : stopwatch.deciding();
    Duration queued = stopwatch == null || !waited ? Duration.ZERO : stopwatch.sinceDecided();
    if (verdict instanceof Rejection rejection) {
      events.publish(
          new EventRecords.Rejected(ticket.request, ticket.options, rejection, deciding, queued));
    } else if (ticket.parent() == null) {
      events.publish(
          ticket.isBypassed()
              ? new EventRecords.Bypassed(ticket, ticket.bypassed().orElseThrow(), waited)
              : new EventRecords.Admitted(ticket, deciding, queued));
    }
  }
}
