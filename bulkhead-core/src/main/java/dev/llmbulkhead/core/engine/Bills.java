package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Bill;
import dev.llmbulkhead.core.usage.Billing;
import dev.llmbulkhead.core.usage.Cost;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Draw;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A call's way through its allowances: its hold, whether it may wait for one, and its cost. */
record Bills(Billing billing, Parking parking, Effects effects) {
  /**
   * Holds that never change may belong to whoever is waiting for this very call, in a way that
   * cannot be seen. So a wait for them ends, and sooner for a call that came from a callback.
   */
  private static final long STALL = 10 * Nanos.MINUTE;

  private static final long STALL_IN_CALLBACK = 30 * Nanos.SECOND;

  /**
   * Asks a store that answers at once, and returns what is lacking, if anything.
   *
   * @param trial whether to take nothing
   */
  @Nullable Shortage decide(Ticket ticket, boolean trial) {
    Bill bill = ticket.bill;
    if (bill == null || !bill.needsHold() || !billing.answersAtOnce()) {
      return null;
    }
    Answer answer = billing.decide(bill, trial, ticket.phase == Phase.ARRIVING);
    return trial && answer instanceof Answer.Hold ? null : take(bill, answer);
  }

  /** Returns whether a call has to ask a store that answers later. */
  boolean mustAsk(Ticket ticket) {
    return ticket.bill != null && ticket.bill.needsHold() && !billing.answersAtOnce();
  }

  /** Asks once the lock is released. The answer, null for an error, is given outside it. */
  void ask(Ticket ticket, boolean trial, Consumer<@Nullable Answer> onAnswer) {
    Bill bill = Objects.requireNonNull(ticket.bill);
    effects.execute(() -> billing.ask(bill, trial, onAnswer));
  }

  /** Takes in a store's answer, and returns what is lacking, if anything. */
  @Nullable Shortage take(Bill bill, Answer answer) {
    if (answer instanceof Answer.Hold hold) {
      billing.keep(bill, hold, effects);
      return null;
    }
    return billing.shortage(bill, (Answer.Denial) answer);
  }

  /** Returns whether {@code shortage} can end within {@code timeout}, for a call that may wait. */
  boolean isWorthWaiting(Ticket ticket, Shortage shortage, long timeout) {
    Ticket call = ticket.root();
    long stalled = ticket.wait == null ? 0 : parking.stalled(ticket.wait, shortage);
    boolean holdsItself =
        (call.blocksCallback && !call.isBatchWork())
            || (ticket.parent != null && call.attempts().open > 1);
    long patience =
        call.inCallback ? STALL_IN_CALLBACK : timeout == Alarm.NEVER ? STALL : Alarm.NEVER;
    return shortage.endsWithin(timeout, !holdsItself && stalled < patience);
  }

  /** Makes a call's attempts pay in its place. The first one takes over its hold, if it can. */
  void attempt(Ticket attempt, Ticket call) {
    if (attempt.bill == null || call.bill == null) {
      return;
    }
    // Only a call that has no tenant leaves it to an attempt to name one.
    boolean sameAccount = call.tenantName() != null || attempt.tenantName() == null;
    if (sameAccount) {
      attempt.bill.chargeTo(call.bill);
    }
    if (call.bill.ofAttempts == null) {
      call.bill.ofAttempts = Cost.NOTHING;
      if (sameAccount) {
        attempt.bill.takeOver(call.bill);
      }
      giveBack(call);
    }
  }

  /** Gives back the hold of a call that has not run, if it has one. */
  void giveBack(Ticket ticket) {
    if (ticket.bill != null) {
      pay(ticket.bill, Cost.NOTHING);
    }
  }

  /**
   * Gives back the hold of a waiter that a gate has denied, and leaves parked calls to their next
   * poll. One that came back now would let the waiter ask again, and so on without a pause.
   */
  void giveBackQuietly(Ticket ticket) {
    if (ticket.bill != null) {
      var unused = billing.settle(ticket.bill, Cost.NOTHING, effects);
    }
  }

  /** Charges a call that has ended. */
  void settle(Ticket ticket, Ending ending) {
    Bill bill = ticket.bill;
    if (bill == null || bill.cost != null) {
      return;
    }
    Cost attempts = bill.ofAttempts;
    Cost own =
        attempts == null ? costOf(ticket, bill, ending) : beyond(ticket, bill, attempts, ending);
    Cost whole = attempts == null ? own : attempts.plus(own);
    pay(bill, own);
    bill.cost = whole;
    Bill ofCall = ticket.parent == null ? null : ticket.parent.bill;
    if (ofCall != null && ofCall.ofAttempts != null) {
      ofCall.ofAttempts = ofCall.ofAttempts.plus(whole);
    }
  }

  private void pay(Bill bill, Cost cost) {
    List<Draw> freed = billing.settle(bill, cost, effects);
    for (int i = 0; i < freed.size(); i++) {
      parking.stir(freed.get(i).account());
    }
  }

  private static Cost beyond(Ticket ticket, Bill bill, Cost attempts, Ending ending) {
    TokenUsage usage = ending.usage();
    boolean isOwn = ticket.attempts().given != null || ticket.attempts().total == null;
    return usage != null && isOwn ? bill.costBeyond(attempts, usage) : Cost.NOTHING;
  }

  /** What the provider did not say is estimated, so that only a call it turned away is free. */
  private static Cost costOf(Ticket ticket, Bill bill, Ending ending) {
    TokenUsage usage = ending.usage();
    TokenUsage stated = usage == null ? Cost.NOTHING.tokens() : usage;
    boolean hasRun = ending.complete() || bill.elements > 0 || stated.output() > 0;
    if (bill.unserved && !hasRun) {
      return Cost.NOTHING;
    }
    long cap = ticket.reserved().maxOutput();
    long read = Math.min(bill.elements, cap);
    return switch (ending.outcome()) {
      case UNSENT -> Cost.NOTHING;
      case FINISHED -> bill.costOf(stated, stated.total() == 0 ? cap : 0);
      case UNKNOWN -> bill.costOf(stated, usage == null ? cap : read);
      case STOPPED -> bill.costOf(stated, read);
      case FAILED, UNREACHED -> hasRun || usage != null ? bill.costOf(stated, read) : Cost.NOTHING;
    };
  }
}
