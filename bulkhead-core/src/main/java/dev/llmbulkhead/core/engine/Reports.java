package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Providers;
import dev.llmbulkhead.core.upstream.Charge;
import dev.llmbulkhead.core.upstream.Charges;
import dev.llmbulkhead.core.upstream.Fate;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.Upstream;
import dev.llmbulkhead.core.usage.Figures;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.snapshot.EventRecords;
import java.time.Duration;

/** What a running call tells the bulkhead: its usage, and the provider's feedback. */
record Reports(Ledger ledger, Dispatcher dispatcher, Confirmations confirmations, Mail mail) {
  /** The remaining output of a report that gives none. */
  static final long PLAIN = -1;

  UsageReport report(Ticket ticket, TokenUsage usage, long remaining, long margin) {
    TokenUsage before = ticket.usage;
    long newOutput = usage.output() - (before == null ? 0 : before.output());
    // An old report's remaining output would be wrong, so none of it counts.
    boolean stale = newOutput < 0 && (remaining != PLAIN || ticket.remainingOutput != PLAIN);
    if (ticket.isRunning() && !stale) {
      TokenUsage now = before == null ? usage : Figures.combine(before, usage, Math::max);
      ticket.usage = now;
      if (remaining != PLAIN) {
        ticket.remainingOutput = remaining;
        ticket.safetyMargin = margin;
      } else if (ticket.remainingOutput != PLAIN) {
        ticket.remainingOutput = Math.max(0, ticket.remainingOutput - newOutput);
      }
      boolean resized = resize(ticket, now);
      if (before == null
          || now.input() != before.input()
          || now.cacheRead() != before.cacheRead()) {
        settleInput(ticket, now);
      }
      if (resized || before == null || !now.equals(before)) {
        ticket.sequence++;
        if (mail.isWantedFor(ticket)) {
          announce(ticket, now);
        }
      }
      Charge charge = ticket.charge();
      if (charge != null && ledger.providers().of(ticket).charges().timeOutput(charge, now)) {
        dispatcher.dispatch();
      }
    }
    return standing(ticket);
  }

  private void settleInput(Ticket ticket, TokenUsage usage) {
    Charge charge = ticket.charge();
    Quotas quotas = ledger.providers().of(ticket);
    if (charge != null && quotas.wantsPrefixes() && !Ending.isAbsurd(usage, ticket.reserved())) {
      ticket.quotaHold().settle(quotas.charges().settleInput(charge, ticket, usage));
      dispatcher.dispatch();
    }
  }

  private boolean resize(Ticket ticket, TokenUsage usage) {
    long maxOutput = ticket.reserved().maxOutput();
    long hold =
        ticket.remainingOutput == PLAIN
            ? ticket.consumed(usage) + Math.max(0, maxOutput - usage.output())
            : ticket.remainingOutput
                + ticket.safetyMargin
                + Math.max(0, usage.output() - maxOutput);
    if (!ledger.isBudgeted() || !ticket.kind().holdsCapacity() || hold == ticket.held()) {
      return false;
    }
    ledger.resize(ticket, hold);
    ticket.hold.resize(ticket.holdsSlot() ? 1 : 0, hold);
    dispatcher.holdingsChanged(ticket);
    return true;
  }

  private UsageReport standing(Ticket ticket) {
    boolean budgeted = ledger.isBudgeted();
    long reserved = budgeted ? ticket.reserved().total() : 0;
    long cap = budgeted ? ticket.reserved().maxOutput() : 0;
    TokenUsage usage = ticket.usage;
    long consumed = ticket.consumed(usage);
    long outputLeft = Math.max(0, cap - (usage == null ? 0 : usage.output()));
    return new UsageReport(
        ticket.sequence,
        reserved,
        ticket.held(),
        consumed,
        cap,
        outputLeft,
        budgeted && consumed > reserved);
  }

  private void announce(Ticket ticket, TokenUsage usage) {
    mail.post(
        ticket,
        call ->
            ticket.kind() == Kind.BYPASSED
                ? new EventRecords.BypassUsageReported(call, usage, standing(ticket))
                : new EventRecords.UsageReported(call, usage, standing(ticket)),
        Runnable::run);
  }

  void feedback(Ticket ticket, Feedback feedback) {
    Fate fate = Fate.of(feedback);
    if (ticket.bill != null && fate.isTurnedAway()) {
      ticket.bill.unserved = true;
    }
    Providers providers = ledger.providers();
    if (ticket.trip != null) {
      providers.router().hear(ticket.trip, fate);
    } else if (feedback instanceof Feedback.Unserved || feedback instanceof Feedback.Down) {
      return;
    }
    Charge charge = providers.chargeOf(ticket);
    ticket.quotaHold().settle(providers.of(ticket).charges().hear(charge, feedback, ticket));
    if (!ticket.isRunning()) {
      // A call that had no charge when it ended has just been given one.
      providers.of(ticket).charges().settle(charge, null, false);
    }
    sharePause(ticket, charge.upstream());
    dispatcher.dispatch();
  }

  /** Settles a call's charge on its quota, and gives back its slot of a deployment. */
  void settleQuota(Ticket ticket, Ending ending) {
    Charge charge = ticket.charge();
    if (charge != null) {
      Charges charges = ledger.providers().of(ticket).charges();
      charges.learnCache(charge, ticket, ending.usage());
      charges.timeEnd(charge, ending.usage(), ending.fate());
      ticket
          .quotaHold()
          .settle(
              ending.outcome() == Outcome.UNSENT
                  ? charges.undo(charge)
                  : charges.settle(charge, ending.usage(), ending.complete()));
      sharePause(ticket, charge.upstream());
    }
    if (ticket.trip != null && ticket.trip.isStaying()) {
      ticket.holdAtDeployment.resize(0, 0);
      ledger.providers().router().leave(ticket.trip, ending.fate());
    }
  }

  /** Tells other replicas that an upstream's stated pause has begun, moved or ended. */
  private void sharePause(Ticket ticket, Upstream upstream) {
    long left = ledger.providers().of(ticket).pauseNews(upstream);
    if (left >= 0) {
      confirmations.tell(
          ticket.deployment(), gate -> gate.pause(upstream.key(), Duration.ofNanos(left)));
    }
  }
}
