package dev.llmbulkhead.core;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.spi.BulkheadConfig;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Gives capacity back: a borrowed slot early, and everything when the call ends. */
final class Releases {
  private final Books books;
  private final Ledger ledger;
  private final Dispatcher dispatcher;
  private final Events events;
  private final Hooks hooks;
  private final @Nullable AdaptiveEstimator learner;

  Releases(BulkheadConfig config, Books books, Dispatcher dispatcher, Events events, Hooks hooks) {
    this.books = books;
    this.ledger = books.ledger;
    this.dispatcher = dispatcher;
    this.events = events;
    this.hooks = hooks;
    this.learner = config.estimator() instanceof AdaptiveEstimator adaptive ? adaptive : null;
  }

  /** Gives back a borrowed slot, and returns whether there was one. */
  boolean abandon(Ticket call, AbandonCause cause, Executor deliverOn) {
    Ticket ticket = Objects.requireNonNullElse(call.parent(), call);
    books.lock();
    try {
      if (!ledger.abandonSlot(ticket, cause)) {
        return false;
      }
      if (books.sharing != null) {
        books.sharing.resizedLocked(ticket);
      }
      dispatcher.holdingsChangedLocked(ticket);
      if (events.wanted()) {
        events.postLocked(
            ticket.mailboxLocked(), new EventRecords.SlotAbandoned(ticket, cause), deliverOn);
      }
      return true;
    } finally {
      books.unlock();
    }
  }

  /**
   * Ends a call, once.
   *
   * @param given the final usage, if the caller has it
   * @param normal whether the work ended normally, so that its last report is the whole usage
   * @return the tokens refunded
   */
  long release(Ticket ticket, @Nullable TokenUsage given, boolean normal) {
    books.lock();
    try {
      return ticket.ended ? 0 : releaseLocked(ticket, given, normal);
    } finally {
      books.unlock();
    }
  }

  /** Ends a call that was granted but never handed to anybody, so it spends no quota. */
  void releaseUnsent(Ticket ticket) {
    books.lock();
    try {
      if (!ticket.ended) {
        if (books.sharing != null) {
          books.sharing.unsentLocked(ticket);
        }
        ledger.undoCharge(ticket);
        releaseLocked(ticket, null, false);
      }
    } finally {
      books.unlock();
    }
  }

  private long releaseLocked(Ticket ticket, @Nullable TokenUsage given, boolean normal) {
    Attempts attempts = ticket.extras == null ? null : ticket.extras.attempts;
    if (attempts == null) {
      return endLocked(ticket, given, given != null || normal, true);
    }
    if (attempts.open > 0) {
      // An attempt outlives the callback, as a streamed reply does, so the work has not ended.
      if (!attempts.releaseDue) {
        attempts.releaseDue = true;
        attempts.releaseUsage = given;
        attempts.releaseNormal = normal;
      }
      return 0;
    }
    return given == null && attempts.total != null
        ? endLocked(ticket, attempts.total, attempts.complete, false)
        : endLocked(ticket, given, given != null || normal, false);
  }

  /**
   * Settles with the ledger, then serves the queue.
   *
   * @param whole whether the usage is that of finished work
   * @param ownRequest whether the usage is for the ticket's request, not a sum over attempts
   */
  private long endLocked(
      Ticket ticket, @Nullable TokenUsage given, boolean whole, boolean ownRequest) {
    ticket.ended = true;
    if (given != null) {
      ticket.setUsageLocked(given);
    }
    boolean complete = whole && ticket.input > 0;
    long used = ticket.hasUsage ? ticket.inputOrEstimate() + ticket.output : 0;
    long held = ticket.tokens();
    long refunded = ticket.hasUsage ? Math.max(0, held - used) : 0;
    settleQuotaLocked(ticket, complete);
    if (!ticket.isQuotaOnly()) {
      ledger.release(ticket);
      books.inFlight--;
      ticket.account().tally().released(ledger.isBudgeted() ? used : 0, refunded);
      books.room.settle(ticket, complete ? used : Math.max(used, ticket.reserved().total()));
    } else if (ticket.isBypassed()) {
      books.bypasses.ended(ticket.input, ticket.output);
    } else {
      endAttemptLocked(ticket, complete);
    }
    dispatcher.holdingsChangedLocked(ticket);
    if (learner != null && complete && ownRequest) {
      teachLocked(learner, ticket);
    }
    if (events.wanted()) {
      announceLocked(ticket, complete, held, refunded);
    }
    return refunded;
  }

  private void settleQuotaLocked(Ticket ticket, boolean complete) {
    Ticket.Extras more = ticket.extras;
    if (more != null && more.sharedHold != null && books.sharing != null) {
      books.sharing.endingLocked(ticket, more.sharedHold, more.cacheRead, complete);
    }
    ledger.settle(
        ticket,
        ticket.input,
        ticket.output,
        more == null ? 0 : more.cacheRead,
        more == null ? 0 : more.cacheWrite,
        complete);
  }

  private void endAttemptLocked(Ticket attempt, boolean complete) {
    TokenUsage usage = attempt.usageLocked();
    if (usage != null) {
      Objects.requireNonNull(attempt.parent()).attemptsLocked().add(usage, complete);
    }
    closeAttemptLocked(attempt);
  }

  /** Notes that an attempt has ended or was refused, and ends its call if that was due. */
  void closeAttemptLocked(Ticket attempt) {
    closeOneLocked(Objects.requireNonNull(attempt.parent()));
  }

  /** Puts off the release of {@code call} until {@code work} completes, as an attempt would. */
  void holdUntil(Ticket call, CompletionStage<?> work) {
    books.lock();
    try {
      call.attemptsLocked().open++;
    } finally {
      books.unlock();
    }
    var _ = work.whenComplete((_, _) -> closeOne(call));
  }

  private void closeOne(Ticket call) {
    books.lock();
    try {
      closeOneLocked(call);
    } finally {
      books.unlock();
    }
  }

  private void closeOneLocked(Ticket call) {
    Attempts attempts = call.attemptsLocked();
    if (--attempts.open == 0 && attempts.releaseDue) {
      releaseLocked(call, attempts.releaseUsage, attempts.releaseNormal);
    }
  }

  private void teachLocked(AdaptiveEstimator estimator, Ticket ticket) {
    TokenUsage usage = Objects.requireNonNull(ticket.usageLocked());
    books.deferLocked(
        () -> {
          try {
            estimator.observe(ticket.request, ticket.bulkhead.modelOf(ticket.request), usage);
          } catch (Throwable thrown) {
            hooks.failed("adaptive estimator", thrown);
          }
        });
  }

  private void announceLocked(Ticket ticket, boolean complete, long held, long refunded) {
    if (ticket.parent() == null) {
      Optional<TokenUsage> usage = Optional.ofNullable(ticket.usageLocked());
      events.postLocked(
          ticket.mailboxLocked(),
          ticket.isBypassed()
              ? new EventRecords.BypassReleased(ticket, usage)
              : new EventRecords.Released(ticket, usage, complete, held, refunded));
    }
  }
}
