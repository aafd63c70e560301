package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Balance;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Describes refusals, with the figures of that instant. */
record Rejections(String name, Ledger ledger, WaitingRoom room) {

  /** The wait of a refusal in which no rate had a part. */
  private static final long NO_RATE = -1;

  /** Describes a refusal that no one limit caused. */
  Rejection of(Ticket ticket, RejectReason reason) {
    Constraint whose = reason == RejectReason.QUEUE_LIMIT ? Constraint.GLOBAL : null;
    boolean byRate = reason == RejectReason.TIMEOUT && ledger.providers().of(ticket).isActive();
    return describe(
        ticket,
        reason,
        whose,
        Rejection.Fit.POSSIBLE,
        byRate ? ledger.providers().retryAfter(ticket) : NO_RATE,
        null);
  }

  /** Describes a refusal by {@code obstacle}. */
  Rejection of(Ticket ticket, Obstacle obstacle) {
    return of(ticket, obstacle, obstacle.constraint());
  }

  Rejection of(Ticket ticket, Obstacle obstacle, Constraint whose) {
    Trip trip = ticket.trip;
    if (trip != null
        && whose == Constraint.GLOBAL
        && obstacle.reason() == RejectReason.RATE_LIMIT) {
      boolean full = obstacle == Obstacle.UPSTREAM && ledger.providers().router().lacksSlot(trip);
      return of(ticket, full ? Obstacle.SLOTS : obstacle, Constraint.DEPLOYMENT);
    }
    long retryAfter =
        obstacle.reason() == RejectReason.RATE_LIMIT
            ? ledger.providers().retryAfter(ticket)
            : NO_RATE;
    return describe(ticket, obstacle.reason(), whose, fit(ticket), retryAfter, null);
  }

  /** Describes a refusal by an allowance. */
  Rejection of(Ticket ticket, Shortage shortage) {
    return of(ticket, shortage.reason(), shortage);
  }

  /** Describes a refusal of a call that an allowance held. */
  Rejection of(Ticket ticket, RejectReason reason, Shortage shortage) {
    return describe(
        ticket,
        reason,
        reason == shortage.reason() ? shortage.constraint() : null,
        shortage.fit(ticket.uncappedModel() != null),
        shortage.least(),
        shortage.balance());
  }

  /** Describes a refusal for want of the usage store. */
  Rejection ofOutage(Ticket ticket) {
    return describe(
        ticket,
        RejectReason.RATE_LIMIT,
        Constraint.USAGE_OUTAGE,
        Rejection.Fit.POSSIBLE,
        NO_RATE,
        null);
  }

  /** Says that the limit was a shared one, unless the refusal has a cause of this replica's own. */
  Rejection blame(Ticket ticket, Rejection local, Constraint whose, long quotaDelay) {
    RejectReason reason = local.reason();
    boolean own =
        reason == RejectReason.QUEUE_LIMIT
            || local.neverFits()
            || local.constraint().orElse(Constraint.NESTING) == Constraint.NESTING;
    long retryAfter = reason == RejectReason.RATE_LIMIT ? quotaDelay : NO_RATE;
    return own ? local : describe(ticket, reason, whose, local.fit(), retryAfter, null);
  }

  private Rejection describe(
      Ticket ticket,
      RejectReason reason,
      @Nullable Constraint whose,
      Rejection.Fit fit,
      long retryAfter,
      @Nullable Balance balance) {
    boolean timed = fit == Rejection.Fit.POSSIBLE && retryAfter > 0 && retryAfter < Alarm.NEVER;
    return new Snapshots.Rejection(
        name,
        ticket.modelOfDeployment().orElse(ticket.model()),
        reason,
        Optional.ofNullable(whose),
        ledger.limits().revision(),
        capacity(ticket),
        fit,
        timed ? Optional.of(Duration.ofNanos(retryAfter)) : Optional.empty(),
        retryAfter == NO_RATE || balance != null
            ? Optional.empty()
            : ledger.providers().of(ticket).shortfall(ticket),
        Optional.ofNullable(balance));
  }

  Capacity capacity(Ticket ticket) {
    return ledger.capacity(ticket, room.pending());
  }

  private Rejection.Fit fit(Ticket ticket) {
    if (ledger.checkWhenIdle(ticket) == null) {
      return Rejection.Fit.POSSIBLE;
    }
    return ticket.trip == null
            && ticket.uncappedModel() != null
            && ledger.checkWhenIdle(ticket.inputAlone()) == null
        ? Rejection.Fit.NEVER_WITH_DEFAULT_OUTPUT_CAP
        : Rejection.Fit.NEVER;
  }
}
