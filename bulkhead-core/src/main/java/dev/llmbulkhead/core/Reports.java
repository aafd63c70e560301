package dev.llmbulkhead.core;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.spi.Checks;
import java.util.Objects;

/** What a running call tells the bulkhead: its usage, and the provider's feedback. */
final class Reports {
  private static final long PLAIN = -1;

  private final Books books;
  private final Ledger ledger;
  private final Dispatcher dispatcher;
  private final Events events;

  Reports(Books books, Dispatcher dispatcher, Events events) {
    this.books = books;
    this.ledger = books.ledger;
    this.dispatcher = dispatcher;
    this.events = events;
  }

  UsageReport plain(Ticket ticket, TokenUsage usage) {
    return report(ticket, usage, PLAIN, 0);
  }

  UsageReport progressive(
      Ticket ticket, TokenUsage usage, long remainingOutput, long safetyMargin) {
    Checks.tokens("remainingOutput", remainingOutput);
    Checks.tokens("safetyMargin", safetyMargin);
    long maxOutput = ticket.reserved().maxOutput();
    if (ledger.isBudgeted() && remainingOutput > maxOutput) {
      throw Checks.invalid(
          "remainingOutput",
          remainingOutput,
          "at most the reservation's maxOutput of " + maxOutput);
    }
    return report(ticket, usage, remainingOutput, safetyMargin);
  }

  /** Neither record leaves this method, so the compiler can do away with both. */
  private UsageReport report(Ticket ticket, TokenUsage usage, long remaining, long margin) {
    long input = usage.input();
    long output = usage.output();
    books.lock();
    try {
      if (!ticket.ended && !isStaleLocked(ticket, output, remaining)) {
        boolean changed =
            raiseDetailsLocked(ticket, usage.cacheRead(), usage.cacheWrite(), usage.reasoning());
        applyLocked(ticket, input, output, remaining, margin, changed);
      }
      return ticket.reportLocked();
    } finally {
      books.unlock();
    }
  }

  /** An old report's remaining output would be wrong, so none of it counts. */
  private static boolean isStaleLocked(Ticket ticket, long output, long remaining) {
    return output < ticket.output
        && (remaining != PLAIN || (ticket.extras != null && ticket.extras.progressive));
  }

  private static boolean raiseDetailsLocked(
      Ticket ticket, long cacheRead, long cacheWrite, long reasoning) {
    if ((cacheRead | cacheWrite | reasoning) == 0) {
      return false;
    }
    Ticket.Extras more = ticket.extrasLocked();
    boolean changed =
        cacheRead > more.cacheRead || cacheWrite > more.cacheWrite || reasoning > more.reasoning;
    more.cacheRead = Math.max(more.cacheRead, cacheRead);
    more.cacheWrite = Math.max(more.cacheWrite, cacheWrite);
    more.reasoning = Math.max(more.reasoning, reasoning);
    return changed;
  }

  private void applyLocked(
      Ticket ticket, long input, long output, long remaining, long margin, boolean detailsChanged) {
    long newOutput = Math.max(0, output - ticket.output);
    boolean changed = detailsChanged || !ticket.hasUsage || input > ticket.input || newOutput > 0;
    ticket.input = Math.max(ticket.input, input);
    ticket.output += newOutput;
    ticket.hasUsage = true;
    long before = ticket.tokens();
    long hold = holdLocked(ticket, newOutput, remaining, margin);
    if (ledger.isBudgeted() && !ticket.isQuotaOnly() && hold != before) {
      ledger.resize(ticket, hold);
      if (books.sharing != null) {
        books.sharing.resizedLocked(ticket);
      }
      changed = true;
      dispatcher.holdingsChangedLocked(ticket);
    }
    if (changed) {
      ticket.sequence++;
      if (events.wanted()) {
        announceLocked(ticket);
      }
    }
  }

  private static long holdLocked(Ticket ticket, long newOutput, long remaining, long margin) {
    long maxOutput = ticket.reserved().maxOutput();
    Ticket.Extras more = ticket.extras;
    if (remaining != PLAIN) {
      more = ticket.extrasLocked();
      more.progressive = true;
      more.remainingOutput = remaining;
      more.safetyMargin = margin;
    } else if (more != null && more.progressive) {
      more.remainingOutput = Math.max(0, more.remainingOutput - newOutput);
    } else {
      return ticket.inputOrEstimate() + Math.max(maxOutput, ticket.output);
    }
    return more.remainingOutput + more.safetyMargin + Math.max(0, ticket.output - maxOutput);
  }

  private void announceLocked(Ticket ticket) {
    if (ticket.parent() == null) {
      TokenUsage usage = Objects.requireNonNull(ticket.usageLocked());
      events.postLocked(
          ticket.mailboxLocked(),
          ticket.isBypassed()
              ? new EventRecords.BypassUsageReported(ticket, usage, ticket.reportLocked())
              : new EventRecords.UsageReported(ticket, usage, ticket.reportLocked()));
    }
  }

  void feedback(Ticket ticket, Feedback feedback) {
    books.lock();
    try {
      if (books.sharing == null
          ? ledger.feedback(ticket, feedback)
          : books.sharing.feedbackLocked(ticket, feedback)) {
        dispatcher.limitsChangedLocked();
      } else {
        dispatcher.dispatchLocked();
      }
    } finally {
      books.unlock();
    }
  }
}
