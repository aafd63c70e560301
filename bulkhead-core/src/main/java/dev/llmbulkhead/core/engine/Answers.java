package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.engine.Confirmations.Question;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Cost;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.usage.store.Answer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Takes in what the gate and the usage store say about a booked grant, and acts once both have. */
record Answers(
    Ledger ledger,
    WaitingRoom room,
    Bills bills,
    Verdicts verdicts,
    Rejections rejections,
    Confirmations confirmations,
    Dispatcher dispatcher,
    Admissions admissions,
    Effects effects) {

  /** Takes in the confirmer's answer about a call that asked for {@code demand}. */
  void ofGate(Ticket ticket, Gate.Demand demand, Gate.Answer answer) {
    if (answer instanceof Gate.Denial denial) {
      confirmations.denied(demand.patience(), denial);
    }
    Question question = confirmations.questionOf(ticket);
    if (question == null) {
      Question.giveBack(demand, answer);
    } else {
      question.demand = demand;
      question.ofGate = answer;
      answered(ticket, question);
    }
    dispatcher.dispatch();
  }

  /** Takes in the usage store's answer, which is null if it failed. */
  void ofStore(Ticket ticket, @Nullable Answer answer) {
    Question question = confirmations.questionOf(ticket);
    if (question != null) {
      question.storeFailed = answer == null;
      question.shortage =
          answer == null ? null : bills.take(Objects.requireNonNull(ticket.bill), answer);
      answered(ticket, question);
    } else if (answer instanceof Answer.Hold hold) {
      effects.execute(() -> hold.settle(Cost.NOTHING));
    }
    dispatcher.dispatch();
  }

  private void answered(Ticket ticket, Question question) {
    if (--question.unanswered > 0) {
      return;
    }
    Wait wait = Objects.requireNonNull(ticket.wait);
    confirmations.close(wait);
    Gate.Answer ofGate = question.ofGate;
    Shortage shortage = question.shortage;
    if (shortage == null
        && !question.storeFailed
        && (ofGate == null || ofGate instanceof Gate.Hold)) {
      confirmations.granted(wait);
      ticket.hold = ofGate instanceof Gate.Hold hold ? hold : ticket.hold;
      verdicts.grant(ticket);
      return;
    }
    question.giveBack();
    room.undo(ticket);
    bills.giveBack(ticket);
    if (question.storeFailed) {
      verdicts.refuse(ticket, rejections.ofOutage(ticket), wait.queued);
    } else if (shortage == null) {
      holdDenied(wait, question, Objects.requireNonNull(ofGate));
    } else if (wait.queued) {
      dispatcher.fallShort(wait, shortage);
    } else {
      holdShort(wait, shortage, question.timeout);
    }
  }

  private void holdShort(Wait newcomer, Shortage shortage, long timeout) {
    Rejection rejection = admissions.whyNotWait(newcomer.ticket, shortage, timeout);
    if (rejection != null) {
      verdicts.refuse(newcomer.ticket, rejection, false);
    } else {
      dispatcher.enqueue(newcomer, timeout, shortage);
      effects.execute(newcomer::wake);
    }
  }

  private void holdDenied(Wait wait, Question question, Gate.Answer answer) {
    Ticket ticket = wait.ticket;
    if (!(answer instanceof Gate.Denial denial)) {
      verdicts.refuse(
          ticket,
          rejections.blame(
              ticket, rejections.of(ticket, Obstacle.SLOTS), Constraint.SHARED_OUTAGE, 0),
          wait.queued);
      return;
    }
    Rejection rejection = whyNotWaitOut(denial, wait, question);
    if (rejection != null) {
      Constraint whose = denial.alone() ? Constraint.SHARED_OUTAGE : Constraint.SHARED;
      verdicts.refuse(
          ticket,
          rejections.blame(ticket, rejection, whose, Alarm.nanos(denial.quotaDelay())),
          wait.queued);
      return;
    }
    confirmations.holdsLine(wait, question, denial);
    if (wait.queued) {
      dispatcher.requeue(wait);
    } else {
      dispatcher.enqueue(wait, question.timeout, null);
      effects.execute(wait::wake);
    }
  }

  private @Nullable Rejection whyNotWaitOut(Gate.Denial denial, Wait wait, Question question) {
    Ticket ticket = wait.ticket;
    Obstacle obstacle =
        denial.lacksTokens()
            ? Obstacle.TOKENS
            : denial.quotaDelay().isPositive() ? Obstacle.QUOTA : Obstacle.SLOTS;
    if (!wait.queued) {
      Rejection rejection = admissions.whyNotWait(ticket, obstacle, question.timeout);
      if (rejection != null) {
        return rejection;
      }
      if (Admissions.outlasts(Alarm.nanos(denial.leastDelay()), question.timeout)) {
        return rejections.of(ticket, Obstacle.QUOTA);
      }
    } else if (question.patience == Gate.Patience.NONE) {
      return rejections.of(ticket, RejectReason.TIMEOUT);
    } else if (room.waitsForAll(ticket)) {
      // The limits may have changed while it was away.
      Obstacle forEver = ledger.checkWhenIdle(ticket);
      if (forEver != null) {
        return rejections.of(ticket, forEver);
      }
    }
    // Other replicas' calls may be blocked in the same way, and no replica can see that.
    if (obstacle != Obstacle.QUOTA
        && ticket.isNested()
        && room.blockedWith(ticket) >= ledger.inFlight()) {
      return rejections.of(ticket, obstacle, Constraint.NESTING);
    }
    return question.patience.waitsOut(denial) ? null : rejections.of(ticket, obstacle);
  }
}
