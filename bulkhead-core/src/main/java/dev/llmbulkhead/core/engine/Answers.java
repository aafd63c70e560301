package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Rejection.Limit;
import dev.llmbulkhead.core.engine.Confirmations.Question;
import dev.llmbulkhead.core.engine.Confirmations.Reply;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.usage.Cost;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.usage.store.Answer;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Takes in what the gates and the usage store say about a booked grant, and acts once all have. */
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

  /** Takes in the answer of the bulkhead's gate, or of a deployment's. */
  void ofGate(Ticket ticket, Reply reply, boolean ofDeployment) {
    if (!ofDeployment && reply.answer() instanceof Gate.Denial denial) {
      confirmations.denied(reply.demand().patience(), denial);
    }
    Question question = confirmations.questionOf(ticket);
    if (question == null) {
      reply.giveBack();
    } else {
      question.ofGate = ofDeployment ? question.ofGate : reply;
      question.ofDeployment = ofDeployment ? reply : question.ofDeployment;
      question.unanswered--;
      answered(ticket, question);
    }
    dispatcher.dispatch();
  }

  /** Takes in the usage store's answer, which is null if it failed. */
  void ofStore(Ticket ticket, @Nullable Answer answer) {
    Question question = confirmations.questionOf(ticket);
    if (question != null) {
      // An answer that an error keeps us from reading counts as the store's failure.
      question.unanswered--;
      question.storeFailed = true;
      if (answer != null) {
        question.shortage = bills.take(Objects.requireNonNull(ticket.bill), answer);
        question.storeFailed = false;
      }
      answered(ticket, question);
    } else if (answer instanceof Answer.Hold hold) {
      effects.execute(() -> hold.settle(Cost.NOTHING));
    }
    dispatcher.dispatch();
  }

  private void answered(Ticket ticket, Question question) {
    if (question.unanswered > 0) {
      return;
    }
    Wait wait = Objects.requireNonNull(ticket.wait);
    confirmations.close(wait);
    Gate.Answer ofGate = question.ofGate.answer();
    Gate.Answer ofDeployment = question.ofDeployment.answer();
    Shortage shortage = question.shortage;
    if (shortage == null
        && !question.storeFailed
        && ofGate instanceof Gate.Hold hold
        && ofDeployment instanceof Gate.Hold there) {
      confirmations.granted(wait);
      if (!ticket.isPrepaid()) {
        ticket.hold = hold;
        ticket.holdAtDeployment = there;
      }
      verdicts.grant(ticket);
      return;
    }
    question.giveBack();
    room.undo(ticket);
    if (wait.queued) {
      bills.giveBackQuietly(ticket);
    } else {
      bills.giveBack(ticket);
    }
    if (question.storeFailed) {
      verdicts.refuse(ticket, rejections.ofOutage(ticket), wait.queued);
    } else if (shortage != null && wait.queued) {
      dispatcher.fallShort(wait, shortage);
    } else if (shortage != null) {
      holdShort(wait, shortage, question.timeout);
    } else if (ofGate instanceof Gate.Hold) {
      goElsewhere(wait, question, ofDeployment);
    } else {
      holdDenied(wait, question, ofGate);
    }
  }

  /** Other replicas have filled a call's deployment, so it is routed anew. */
  private void goElsewhere(Wait wait, Question question, Gate.Answer answer) {
    Ticket ticket = wait.ticket;
    long delay = answer instanceof Gate.Denial denial ? Alarm.nanos(denial.quotaDelay()) : 0;
    Trip trip = Objects.requireNonNull(ticket.trip);
    ledger.providers().router().denied(trip, delay);
    Limit shared = Confirmations.limitOf(answer);
    ticket.heldBy = shared;
    if (wait.queued && question.patience != Gate.Patience.NONE) {
      dispatcher.requeue(wait);
    } else if (wait.queued) {
      verdicts.refuse(ticket, rejections.of(ticket, RejectReason.TIMEOUT), true);
    } else if (question.patience != Gate.Patience.NONE || trip.hasUntried()) {
      ticket.phase = Phase.ARRIVING;
      admissions.place(ticket, question.timeout, null);
      effects.execute(wait::wake);
    } else {
      Rejection local = rejections.of(ticket, delay > 0 ? Obstacle.QUOTA : Obstacle.SLOTS);
      verdicts.refuse(ticket, rejections.blame(ticket, local, shared, delay), false);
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
    Limit shared = Confirmations.limitOf(answer);
    if (!(answer instanceof Gate.Denial denial)) {
      verdicts.refuse(
          ticket,
          rejections.blame(ticket, rejections.of(ticket, Obstacle.SLOTS), shared, 0),
          wait.queued);
      return;
    }
    Rejection rejection = whyNotWaitOut(denial, wait, question);
    if (rejection != null) {
      verdicts.refuse(
          ticket,
          rejections.blame(ticket, rejection, shared, Alarm.nanos(denial.quotaDelay())),
          wait.queued);
      return;
    }
    ticket.heldBy = shared;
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
    Obstacle obstacle = Confirmations.obstacleOf(denial);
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
