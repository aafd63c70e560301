package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.usage.Cost;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.snapshot.EventRecords;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Gives capacity back: a borrowed slot early, and everything when the call ends.
 *
 * @param teach hears of complete usage that is for the call's own request
 */
record Endings(
    Ledger ledger,
    WaitingRoom room,
    Bills bills,
    Verdicts verdicts,
    Dispatcher dispatcher,
    Reports reports,
    Mail mail,
    BiConsumer<Ticket, TokenUsage> teach) {

  /** Gives back a borrowed slot, and returns whether there was one. */
  boolean abandonSlot(Ticket call, AbandonCause cause, Executor deliverOn) {
    Ticket ticket = call.root();
    if (!ledger.abandonSlot(ticket, cause)) {
      return false;
    }
    ticket.hold.resize(0, ticket.held());
    dispatcher.holdingsChanged(ticket);
    if (mail.isWantedFor(ticket)) {
      mail.post(ticket, info -> new EventRecords.SlotAbandoned(info, cause), deliverOn);
    }
    return true;
  }

  /**
   * Ends a call once, in whatever phase its caller leaves it, and returns the tokens refunded.
   *
   * @param given the final usage, if the caller has it
   */
  long end(Ticket ticket, Outcome outcome, @Nullable TokenUsage given) {
    if (ticket.phase != Phase.RUNNING) {
      leave(ticket);
      return 0;
    }
    Attempts attempts = ticket.attempts;
    if (attempts == null) {
      return settle(ticket, ownEnding(ticket, outcome, given));
    }
    // An attempt may outlive the callback, as a streamed reply does.
    attempts.outcome = outcome;
    attempts.given = given;
    ticket.phase = Phase.ENDING;
    return finish(ticket);
  }

  private void leave(Ticket ticket) {
    if (ticket.wait != null) {
      dispatcher.giveUp(ticket.wait, RejectReason.ABORTED);
    } else if (ticket.phase == Phase.ARRIVING) {
      // An error cut its arrival short, perhaps after it was booked.
      room.undo(ticket);
      bills.giveBack(ticket);
      if (ticket.parent != null) {
        ticket.parent.attempts().open--;
      }
      ticket.phase = Phase.ENDED;
    }
    finish(ticket.root());
  }

  /** Ends a call that was only waiting for its attempts, if none is left. */
  long finish(Ticket ticket) {
    Attempts attempts = ticket.attempts;
    if (ticket.phase != Phase.ENDING || attempts == null || attempts.open > 0) {
      return 0;
    }
    return settle(
        ticket,
        attempts.given == null && attempts.total != null
            ? new Ending(attempts.outcome, attempts.total, attempts.complete, timeRun(ticket))
            : ownEnding(ticket, attempts.outcome, attempts.given));
  }

  private static Ending ownEnding(Ticket ticket, Outcome outcome, @Nullable TokenUsage given) {
    TokenUsage usage = given != null ? given : ticket.usage;
    boolean whole = given != null || outcome == Outcome.FINISHED;
    return new Ending(outcome, usage, whole && usage != null && usage.input() > 0, timeRun(ticket));
  }

  private static Duration timeRun(Ticket ticket) {
    return ticket.stopwatch == null ? Duration.ZERO : ticket.stopwatch.lap();
  }

  /** Each step up to the change of phase can be repeated, should an error cut it short. */
  private long settle(Ticket ticket, Ending ending) {
    ticket.usage = ending.usage();
    long held = ticket.held();
    long used = ticket.consumed(ending.usage());
    long refunded = ending.usage() == null ? 0 : Math.max(0, held - used);
    Ending believed = ending.believable(ticket.reserved());

    // The quota goes first, so that no other replica takes the slot without seeing an overrun.
    reports.settleQuota(ticket, believed);
    bills.settle(ticket, believed);
    if (ticket.id != null) {
      verdicts.runningById.remove(ticket.id);
    }
    Ticket parent = ticket.parent;
    if (parent != null) {
      parent.attempts().ended(believed);
    } else if (ticket.kind() == Kind.BYPASSED) {
      verdicts.bypasses.ended(ending.usage());
    } else {
      release(ticket, believed);
      ticket.account().tally().released(ledger.isBudgeted() ? used : 0, refunded);
    }
    ticket.phase = Phase.ENDED;
    ticket.origin = null;

    if (parent != null) {
      finish(parent);
    }
    dispatcher.holdingsChanged(ticket);
    if (believed.complete() && ticket.attempts == null) {
      teach.accept(ticket, Objects.requireNonNull(believed.usage()));
    }
    if (mail.isWantedFor(ticket)) {
      announce(ticket, ending, held, refunded);
    }
    return refunded;
  }

  private void release(Ticket ticket, Ending ending) {
    ticket.hold.resize(0, 0);
    ledger.release(ticket);
    long served = ticket.consumed(ending.usage());
    room.settle(ticket, ending.complete() ? served : Math.max(served, ticket.reserved().total()));
  }

  private void announce(Ticket ticket, Ending ending, long held, long refunded) {
    Optional<TokenUsage> usage = Optional.ofNullable(ending.usage());
    Cost cost = ticket.bill == null ? null : ticket.bill.cost;
    TokenUsage charged = cost != null ? cost.tokens() : usage.orElse(Cost.NOTHING.tokens());
    Optional<BigDecimal> money = cost == null ? Optional.empty() : cost.money();
    mail.post(
        ticket,
        call ->
            ticket.kind() == Kind.BYPASSED
                ? new EventRecords.BypassReleased(call, usage, charged, money)
                : new EventRecords.Released(
                    call,
                    usage,
                    ending.complete(),
                    ticket.attempts == null ? 1 : Math.max(1, ticket.attempts.summed),
                    held,
                    refunded,
                    ending.running(),
                    charged,
                    money),
        Runnable::run);
  }
}
