package dev.llmbulkhead.core;

import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.quota.Charge;
import dev.llmbulkhead.core.quota.SharedQuota;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.snapshot.EventRecords;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Joins a bulkhead to its gate: it passes on what running calls hold, spend and hear, and takes in
 * what other replicas do. A bulkhead that shares nothing has none of this.
 */
final class Sharing implements Gate.Listener {
  /** A pause that comes back from the store is a little longer than the one that we sent. */
  private static final Duration ECHO = Duration.ofMillis(100);

  final SharedAdmissions admissions;
  final SharedControls controls;

  private final Bulkhead bulkhead;
  private final Books books;
  private final Ledger ledger;
  private final Dispatcher dispatcher;
  private final GateOutbox outbox;
  private final Events.Mailbox stateChanges = new Events.Mailbox();
  private volatile @Nullable Gate gate;

  Sharing(Bulkhead bulkhead, Dispatcher dispatcher, Controls local) {
    this.bulkhead = bulkhead;
    this.books = bulkhead.books;
    this.ledger = books.ledger;
    this.dispatcher = dispatcher;
    outbox = new GateOutbox(books);
    admissions = new SharedAdmissions(this, bulkhead, dispatcher);
    controls = new SharedControls(this, bulkhead, local);
  }

  /** Opens the gate. This is the last step of building a bulkhead, as the gate may call back. */
  void open(SharedLimits store) {
    gate = store.open(bulkhead.name(), SharedQuota.terms(ledger.limits()), this);
  }

  Gate gate() {
    return Objects.requireNonNull(gate);
  }

  /** Asks the gate once the lock is released. {@code onAnswer} is called whatever the gate does. */
  void askLocked(Gate.Demand demand, Consumer<Gate.Answer> onAnswer) {
    outbox.postLocked(
        () -> {
          try {
            var _ =
                gate()
                    .admit(demand)
                    .whenComplete(
                        (answer, _) ->
                            onAnswer.accept(answer == null ? new Gate.Unavailable() : answer));
          } catch (RuntimeException e) {
            onAnswer.accept(new Gate.Unavailable());
            throw e;
          }
        });
  }

  void stopWaitingLocked() {
    outbox.postLocked(() -> gate().stopWaiting());
  }

  /** Passes on what a running call holds now. */
  void resizedLocked(Ticket ticket) {
    Gate.Hold hold = holdOf(ticket);
    int slots = ticket.holdsSlot() ? 1 : 0;
    long tokens = ticket.tokens();
    if (hold != null) {
      outbox.postLocked(() -> hold.resize(slots, tokens));
    }
  }

  /** Passes on the end of a call or an attempt, before the ledger settles it. */
  void endingLocked(Ticket ticket, Gate.Hold hold, long cacheRead, boolean complete) {
    Charge charge = ticket.charge();
    QuotaCost change =
        charge == null
            ? QuotaCost.NONE
            : SharedQuota.settlement(
                ledger.quota(), charge, ticket.input, ticket.output, cacheRead, complete);
    if (ticket.isQuotaOnly()) {
      settleLocked(hold, change);
    } else {
      endLocked(hold, change);
    }
  }

  /** Gives back the charge of a call that was never sent, before the ledger does. */
  void unsentLocked(Ticket ticket) {
    settleLocked(holdOf(ticket), QuotaCost.NONE.minus(SharedQuota.upFront(ticket.charge())));
  }

  /** The quota goes first, so that nobody takes the slot without seeing an overrun. */
  void endLocked(Gate.Hold hold, QuotaCost change) {
    settleLocked(hold, change);
    outbox.postLocked(() -> hold.resize(0, 0));
  }

  private void settleLocked(Gate.@Nullable Hold hold, QuotaCost change) {
    if (hold != null && !change.equals(QuotaCost.NONE)) {
      outbox.postLocked(() -> hold.settle(change));
    }
  }

  /** Gives feedback to the ledger, as {@link Ledger#feedback}, and passes on what comes of it. */
  boolean feedbackLocked(Ticket ticket, Feedback feedback) {
    if (feedback instanceof Feedback.Refused) {
      settleLocked(holdOf(ticket), SharedQuota.cancellation(ticket.charge()));
    }
    boolean lowered = ledger.feedback(ticket, feedback);
    if (feedback instanceof Feedback.Throttled || feedback instanceof Feedback.Overloaded) {
      Duration pause = ledger.quota().stats().pause();
      if (pause.isPositive()) {
        outbox.postLocked(() -> gate().pause("", pause));
      }
    }
    return lowered;
  }

  private static Gate.@Nullable Hold holdOf(Ticket ticket) {
    return ticket.extras == null ? null : ticket.extras.sharedHold;
  }

  /** Refuses the calls at the gate, and leaves the store once the running ones have ended. */
  void closeLocked() {
    admissions.shutDownLocked();
    books.whenIdleLocked(
        () -> {
          books.lock();
          try {
            outbox.postLocked(() -> gate().close());
          } finally {
            books.unlock();
          }
        });
  }

  @Override
  public void mayRetry() {
    admissions.retry();
  }

  @Override
  public void limitsChanged(Limits limits) {
    controls.adopt(limits);
  }

  /** Takes another replica's 429 as our own, so that calls here resume as gently as there. */
  @Override
  public void paused(String upstream, Duration left) {
    if (left.isZero()) {
      return;
    }
    books.lock();
    try {
      Duration own = ledger.quota().stats().pause();
      if (own.isZero() || left.compareTo(own.plus(ECHO)) > 0) {
        var _ = ledger.quota().feedback(null, Feedback.throttled(left), ledger.slotsInUse());
        dispatcher.dispatchLocked();
      }
    } finally {
      books.unlock();
    }
  }

  /** What this replica's own ledger has booked comes back with time. */
  @Override
  public void quotaReset() {
    admissions.retry();
  }

  @Override
  public void stateChanged(SharedState previous, SharedState current) {
    books.lock();
    try {
      if (bulkhead.events.wanted()) {
        var event = new EventRecords.SharedStateChanged(previous, current);
        bulkhead.events.postLocked(stateChanges, event, bulkhead.time::execute);
      }
    } finally {
      books.unlock();
    }
  }
}
