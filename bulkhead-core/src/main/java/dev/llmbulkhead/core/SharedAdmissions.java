package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.quota.SharedQuota;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.Gate.Demand;
import dev.llmbulkhead.shared.Gate.Denial;
import dev.llmbulkhead.shared.Gate.Patience;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes each local grant provisional, until the gate has confirmed it.
 *
 * <p>A call at the gate is booked in the ledger and the fair queue, but not counted or announced. A
 * denial undoes the booking. The call is then refused, or goes to the head of the ordinary queue,
 * where timeouts, interrupts and closing find it. It holds up those behind it until the gate says
 * to retry, which begins a new <em>round</em>. After a denial, waiters go to the gate one at a
 * time, and one more for each grant, so a long queue does not stampede for one free slot.
 */
final class SharedAdmissions {
  private final Sharing sharing;
  private final Books books;
  private final Ledger ledger;
  private final WaitingRoom room;
  private final Verdicts verdicts;
  private final Admissions admissions;
  private final Dispatcher dispatcher;
  private final Map<Wait, Question> atGate = new LinkedHashMap<>();

  private long round = 1;
  private long turns;
  private int waitersAtGate;
  private long window = Integer.MAX_VALUE;

  /** Whether the gate may be keeping a place for us. */
  private boolean lineHeld;

  /** Whether the last call that had to wait lacked tokens that high priority might still get. */
  private boolean belowReserve;

  /** A call's visit to the gate. A newcomer has {@code timeout} nanoseconds to wait afterwards. */
  private record Question(Demand demand, long round, long timeout) {}

  SharedAdmissions(Sharing sharing, Bulkhead bulkhead, Dispatcher dispatcher) {
    this.sharing = sharing;
    this.books = bulkhead.books;
    this.ledger = books.ledger;
    this.room = books.room;
    this.verdicts = bulkhead.verdicts;
    this.admissions = bulkhead.admissions;
    this.dispatcher = dispatcher;
  }

  /** Returns what keeps a newcomer from going to the gate, or null if nothing does. */
  private @Nullable Obstacle checkLocked(Ticket ticket) {
    Obstacle obstacle = room.check(ticket);
    if (ticket.isQuotaOnly()) {
      return obstacle;
    }
    if (!room.waitsForAll(ticket)) {
      // A slot that is free here says nothing of the shared one that the queue is waiting for.
      return obstacle == null && room.hasArrivals() ? Obstacle.SLOTS : obstacle;
    }
    boolean mayPass = lineHeld && belowReserve && ticket.isHighPriority();
    return obstacle != null && mayPass && ledger.check(ticket) == null ? null : obstacle;
  }

  /** Decides on a newcomer that is not barred, as {@link Admissions#arrive} does. */
  Object arriveLocked(
      Ticket ticket,
      long spent,
      @Nullable Stopwatch stopwatch,
      @Nullable Consumer<Wait> onVerdict) {
    Obstacle obstacle = checkLocked(ticket);
    if (obstacle != null) {
      return admissions.holdLocked(ticket, obstacle, spent, stopwatch, onVerdict);
    }
    room.start(ticket);
    var wait = new Wait(ticket, stopwatch, onVerdict);
    wait.unqueued = true;
    long timeout = admissions.timeLeft(ticket, spent);
    boolean hasRoom =
        room.waitsForAll(ticket)
            ? ticket.isPatient() || ticket.isQuotaOnly() || ledger.limits().maxQueue() > 0
            : !ticket.isQuotaOnly() && !room.isFullFor(ticket);
    askLocked(wait, hasRoom && timeout > 0, timeout);
    dispatcher.holdingsChangedLocked(ticket);
    return wait;
  }

  /** Returns whether the waiter whose turn it is may go to the gate now. */
  boolean mayAskLocked(Wait wait) {
    return wait.deniedInRound != round && waitersAtGate < window;
  }

  /** Sends a waiter that has just been booked to the gate. It keeps its place in the queue. */
  void askLocked(Wait wait) {
    waitersAtGate++;
    room.keepPlace(wait, true);
    askLocked(wait, true, 0);
  }

  private void askLocked(Wait wait, boolean mayWait, long timeout) {
    Ticket ticket = wait.ticket;
    Patience patience = room.waitsForAll(ticket) ? Patience.ANYTHING : Patience.SLOT;
    var demand =
        new Demand(
            ticket.isQuotaOnly() ? 0 : 1,
            ticket.tokens(),
            ticket.isHighPriority(),
            SharedQuota.upFront(ticket.charge()),
            mayWait ? patience : Patience.NONE);
    wait.keepTurn(++turns);
    atGate.put(wait, new Question(demand, round, timeout));
    books.provisional++;
    sharing.askLocked(demand, answer -> onAnswer(wait, demand, answer));
  }

  private void onAnswer(Wait wait, Demand demand, Gate.Answer answer) {
    books.lock();
    try {
      Question question = leaveGateLocked(wait);
      if (question == null) {
        // The caller has given up, and its booking is undone.
        if (answer instanceof Gate.Hold hold) {
          sharing.endLocked(hold, QuotaCost.NONE.minus(demand.cost()));
        }
        lineHeld |= answer instanceof Denial denial && demand.patience().waitsOut(denial);
      } else if (answer instanceof Gate.Hold hold) {
        window += wait.unqueued ? 0 : 1;
        wait.ticket.extrasLocked().sharedHold = hold;
        dispatcher.concludeLocked(wait, verdicts.grantLocked(wait.ticket));
      } else {
        room.undo(wait.ticket);
        Rejection rejection =
            answer instanceof Denial denial
                ? holdLocked(wait, question, denial)
                : blame(
                    verdicts.rejectionLocked(wait.ticket, Obstacle.SLOTS),
                    Constraint.SHARED_OUTAGE,
                    Alarm.NEVER);
        if (rejection != null) {
          Admission verdict = verdicts.refuseLocked(wait.ticket, rejection, !wait.unqueued);
          dispatcher.concludeLocked(wait, verdict);
        }
      }
      if (room.pending() > 0 || lineHeld) {
        dispatcher.dispatchLocked();
      }
    } finally {
      books.unlock();
    }
  }

  private @Nullable Question leaveGateLocked(Wait wait) {
    Question question = atGate.remove(wait);
    if (question != null) {
      books.provisional--;
      if (!wait.unqueued) {
        waitersAtGate--;
        room.keepPlace(wait, false);
      } else if (wait.stopwatch != null) {
        wait.stopwatch.decided();
      }
    }
    return question;
  }

  /** Queues a call that was denied, or returns why it may not wait. */
  private @Nullable Rejection holdLocked(Wait wait, Question question, Denial denial) {
    Ticket ticket = wait.ticket;
    boolean waitsOut = question.demand().patience().waitsOut(denial);
    lineHeld |= waitsOut;
    Rejection rejection = whyNotWaitLocked(wait, question, denial, waitsOut);
    if (rejection != null) {
      Constraint whose = denial.alone() ? Constraint.SHARED_OUTAGE : Constraint.SHARED;
      return blame(rejection, whose, Alarm.nanos(denial.quotaDelay()));
    }
    window = 1;
    wait.deniedInRound = question.round();
    belowReserve = denial.lacksTokens() && ledger.hasReserve() && !ticket.isHighPriority();
    if (wait.unqueued) {
      wait.unqueued = false;
      admissions.queueLocked(wait, question.timeout());
      books.deferLocked(wait::wake);
    } else {
      room.add(wait);
    }
    return null;
  }

  private @Nullable Rejection whyNotWaitLocked(
      Wait wait, Question question, Denial denial, boolean waitsOut) {
    Ticket ticket = wait.ticket;
    Obstacle obstacle =
        denial.lacksTokens()
            ? Obstacle.TOKENS
            : denial.quotaDelay().isPositive() ? Obstacle.QUOTA : Obstacle.SLOTS;
    if (wait.unqueued) {
      Rejection rejection = admissions.whyNotWaitLocked(ticket, obstacle, question.timeout());
      if (rejection != null) {
        return rejection;
      }
      if (Admissions.outlasts(Alarm.nanos(denial.leastDelay()), question.timeout())) {
        return verdicts.rejectionLocked(ticket, Obstacle.QUOTA);
      }
    } else if (room.waitsForAll(ticket)) {
      // The limits may have changed while it was away.
      Obstacle forEver = ledger.checkWhenIdle(ticket);
      if (forEver != null) {
        return verdicts.rejectionLocked(ticket, forEver);
      }
    }
    return waitsOut ? null : verdicts.rejectionLocked(ticket, obstacle);
  }

  /** Says whose limit it was, unless the refusal has a cause that is this replica's own. */
  private static Rejection blame(Rejection local, Constraint whose, long quotaDelay) {
    RejectReason reason = local.reason();
    if (reason == RejectReason.QUEUE_LIMIT || local.constraint().isEmpty() || local.neverFits()) {
      return local;
    }
    return new Snapshots.Rejection(
        local.bulkhead(),
        reason,
        Optional.of(whose),
        local.revision(),
        local.capacity(),
        local.fit(),
        reason == RejectReason.RATE_LIMIT && quotaDelay < Alarm.NEVER
            ? Optional.of(Duration.ofNanos(quotaDelay))
            : Optional.empty(),
        local.shortfall());
  }

  /** Undoes the booking of a call that gives up at the gate. Returns false if it is not there. */
  boolean recallLocked(Wait wait) {
    if (leaveGateLocked(wait) == null) {
      return false;
    }
    room.undo(wait.ticket);
    return true;
  }

  /** Refuses the calls at the gate, but for new attempts of calls that are running. */
  void shutDownLocked() {
    for (Wait wait : List.copyOf(atGate.keySet())) {
      if (!wait.unqueued || !wait.ticket.isQuotaOnly()) {
        dispatcher.refuseLocked(wait, RejectReason.SHUTDOWN);
      }
    }
  }

  /** Notes that no waiter is held by the gate, so that other replicas need keep nothing for us. */
  void noneHeldLocked() {
    if (lineHeld
        && atGate.values().stream().allMatch(q -> q.demand().patience() == Patience.NONE)) {
      lineHeld = false;
      round++;
      sharing.stopWaitingLocked();
    }
  }

  /** Lets the denied waiters ask again. */
  void retry() {
    books.lock();
    try {
      round++;
      dispatcher.dispatchLocked();
    } finally {
      books.unlock();
    }
  }
}
