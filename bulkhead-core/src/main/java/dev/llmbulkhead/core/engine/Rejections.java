package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Names the limit that holds a call, and describes refusals with the figures of that instant. */
record Rejections(String name, Ledger ledger, WaitingRoom room, Confirmations confirmations) {

  /** The wait of a refusal in which no rate had a part. */
  private static final long NO_RATE = -1;

  /** Returns the limit that an obstacle stands for. */
  Limit limitOf(Claim claim, Obstacle obstacle) {
    // With a slot free here, a call lacks one only by standing behind one that the gate denied.
    Limit shared =
        obstacle == Obstacle.SLOTS && ledger.hasFreeSlot() ? confirmations.limit() : null;
    return shared != null ? shared : ledger.providers().limitOf(claim, obstacle);
  }

  /** Returns what a call is waiting for now, or else what it last was. */
  @Nullable Limit limitOf(Wait wait) {
    Ticket ticket = wait.ticket;
    if (wait.place != null && wait.shortage != null) {
      return wait.shortage.limit();
    }
    if (ticket.phase != Phase.QUEUED) {
      return ticket.heldBy;
    }
    if (!room.waitsForAll(ticket)) {
      return limitOf(ticket, Obstacle.SLOTS);
    }
    Claim held = room.firstHeld(wait);
    if (held != null) {
      return limitOf(held, Objects.requireNonNullElse(ledger.check(held), Obstacle.SLOTS));
    }
    return confirmations.limit() != null ? confirmations.limit() : ticket.heldBy;
  }

  /** Describes the refusal of a call that may not ask, or may not wait for what holds it. */
  Rejection of(Ticket ticket, RejectReason reason) {
    boolean byRate =
        (reason == RejectReason.TIMEOUT || reason == RejectReason.RATE_LIMIT)
            && ledger.providers().of(ticket).isActive();
    Limit limit = reason == RejectReason.SHUTDOWN ? null : ticket.heldBy;
    Constraint whose = limit != null && reason == limit.reason() ? limit.constraint() : null;
    return describe(
        ticket,
        reason,
        limit,
        switch (reason) {
          case QUEUE_LIMIT -> Constraint.GLOBAL;
          case TIMEOUT -> null;
          default -> whose;
        },
        Rejection.Fit.POSSIBLE,
        byRate ? ledger.providers().retryAfter(ticket) : NO_RATE,
        null);
  }

  /** Describes a refusal by {@code obstacle}. */
  Rejection of(Ticket ticket, Obstacle obstacle) {
    return of(ticket, obstacle, obstacle.constraint());
  }

  Rejection of(Ticket ticket, Obstacle obstacle, Constraint whose) {
    if (obstacle == Obstacle.NO_ROUTE) {
      return describe(ticket, obstacle.reason(), null, whose, fit(ticket), NO_RATE, null);
    }
    Limit limit = limitOf(ticket, obstacle);
    RejectReason reason = obstacle == Obstacle.UPSTREAM ? limit.reason() : obstacle.reason();
    return describe(
        ticket,
        reason,
        limit,
        whose == Constraint.GLOBAL ? limit.constraint() : whose,
        fit(ticket),
        reason == RejectReason.RATE_LIMIT ? ledger.providers().retryAfter(ticket) : NO_RATE,
        null);
  }

  /** Describes a refusal by an allowance. */
  Rejection of(Ticket ticket, Shortage shortage) {
    return of(ticket, shortage.reason(), shortage);
  }

  /** Describes a refusal of a call that an allowance held. */
  Rejection of(Ticket ticket, RejectReason reason, Shortage shortage) {
    Limit limit = shortage.limit();
    return describe(
        ticket,
        reason,
        limit,
        reason == shortage.reason() ? limit.constraint() : null,
        shortage.fit(ticket.uncappedModel() != null),
        shortage.least(),
        shortage);
  }

  /** Describes a refusal for want of the usage store. */
  Rejection ofOutage(Ticket ticket) {
    Limit limit = Limit.USAGE_OUTAGE;
    return describe(
        ticket, limit.reason(), limit, limit.constraint(), Rejection.Fit.POSSIBLE, NO_RATE, null);
  }

  /** Says that the limit was a shared one, unless the refusal has a cause of this replica's own. */
  Rejection blame(Ticket ticket, Rejection local, Limit shared, long quotaDelay) {
    RejectReason reason = local.reason();
    Constraint whose = local.constraint().orElse(null);
    if (local.neverFits() || whose == Constraint.NESTING) {
      return local;
    }
    if (whose == null || reason == RejectReason.QUEUE_LIMIT) {
      ticket.heldBy = shared;
      return of(ticket, reason);
    }
    long retryAfter = reason == RejectReason.RATE_LIMIT ? quotaDelay : NO_RATE;
    return describe(ticket, reason, shared, shared.constraint(), local.fit(), retryAfter, null);
  }

  private Rejection describe(
      Ticket ticket,
      RejectReason reason,
      @Nullable Limit limit,
      @Nullable Constraint whose,
      Rejection.Fit fit,
      long retryAfter,
      @Nullable Shortage shortage) {
    boolean timed = fit == Rejection.Fit.POSSIBLE && retryAfter > 0 && retryAfter < Alarm.NEVER;
    return new Snapshots.Rejection(
        name,
        ticket.modelOfDeployment().orElse(ticket.model()),
        reason,
        Optional.ofNullable(limit),
        Optional.ofNullable(whose),
        ledger.limits().revision(),
        capacity(ticket),
        fit,
        timed ? Optional.of(Duration.ofNanos(retryAfter)) : Optional.empty(),
        retryAfter == NO_RATE || shortage != null
            ? Optional.empty()
            : ledger.providers().of(ticket).delays().shortfall(ticket),
        Optional.ofNullable(shortage).map(Shortage::balance),
        Optional.ofNullable(shortage).flatMap(Shortage::worstCase));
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
