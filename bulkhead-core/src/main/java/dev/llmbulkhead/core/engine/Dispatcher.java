package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.core.usage.Shortage;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.usage.store.Answer;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs the queue: it hands freed capacity to waiters, and takes out those who give up. */
final class Dispatcher {
  /**
   * A call that a callback only set off, on another thread or without blocking, may be awaited by
   * it or not. Once both have lasted this long, it is taken to be.
   */
  private static final long PRESUMED_AWAITED_AFTER = 30 * Nanos.SECOND;

  private final Ledger ledger;
  private final WaitingRoom room;
  private final Bills bills;
  private final Parking parking;
  private final Verdicts verdicts;
  private final Rejections rejections;
  private final Confirmations confirmations;
  private final Effects effects;
  private final Reentry reentry;
  private final TimeSource time;

  /** The one wake-up for all who wait for quota. */
  private @Nullable Alarm quotaAlarm;

  Dispatcher(
      Ledger ledger,
      WaitingRoom room,
      Bills bills,
      Verdicts verdicts,
      Rejections rejections,
      Confirmations confirmations,
      Effects effects,
      Reentry reentry,
      TimeSource time) {
    this.ledger = ledger;
    this.room = room;
    this.bills = bills;
    this.parking = bills.parking();
    this.verdicts = verdicts;
    this.rejections = rejections;
    this.confirmations = confirmations;
    this.effects = effects;
    this.reentry = reentry;
    this.time = time;
  }

  /**
   * Queues a call that may wait, for {@code timeout} nanoseconds at most.
   *
   * @param shortage the allowance that it is to wait for first, if any
   */
  void enqueue(Wait wait, long timeout, @Nullable Shortage shortage) {
    Ticket ticket = wait.ticket;
    if (room.isFullFor(ticket)) {
      withdraw(Objects.requireNonNull(parking.displacedBy(ticket)), RejectReason.QUEUE_LIMIT);
    }
    if (timeout != Alarm.NEVER) {
      wait.expiry = after(timeout, wait, this::expire);
    }
    if (ticket.mayHaveMoreCallers()) {
      after(PRESUMED_AWAITED_AFTER, wait, this::presumeAwaited);
    }
    wait.since = time.nanoTime();
    wait.queued = true;
    if (shortage != null) {
      parking.park(wait, shortage);
    } else {
      requeue(wait);
      if (bills.mustAsk(ticket)) {
        tryAllowances(wait);
      }
    }
    if (room.waitsForAll(ticket)) {
      // It may have changed whose turn it is, and may need the quota's alarm.
      dispatch();
    }
  }

  /** A call whose allowance is spent should not wait for its turn only to hear that. */
  private void tryAllowances(Wait wait) {
    Ticket ticket = wait.ticket;
    if (!bills.mustAsk(ticket)) {
      tried(wait, bills.decide(ticket, true));
      return;
    }
    bills.ask(
        ticket,
        true,
        answer -> {
          if (answer instanceof Answer.Denial denial) {
            Shortage shortage =
                bills.billing().shortage(Objects.requireNonNull(ticket.bill), denial);
            reentry.later(
                () -> {
                  tried(wait, shortage);
                  dispatch();
                });
          }
        });
  }

  private void tried(Wait wait, @Nullable Shortage shortage) {
    if (shortage != null
        && wait.ticket.phase == Phase.QUEUED
        && (shortage.least() > 0 || room.waitsForAll(wait.ticket))) {
      room.remove(wait);
      fallShort(wait, shortage);
    }
  }

  /** Returns whether a call may wait {@code timeout} nanoseconds for an allowance, to some end. */
  boolean mayWaitOut(Ticket ticket, Shortage shortage, long timeout) {
    return room.waitsForAll(ticket)
        && !verdicts.closed
        && (ticket.kind() != Kind.CALL || ledger.limits().maxQueue() > 0)
        && (ticket.isBatchWork() || !ticket.overrides(shortage.reason()))
        && bills.isWorthWaiting(ticket, shortage, timeout);
  }

  /** Parks or refuses a waiter that has left the queue, and lacks an allowance. */
  void fallShort(Wait wait, Shortage shortage) {
    if (mayWaitOut(wait.ticket, shortage, wait.expiry == null ? Alarm.NEVER : wait.expiry.left())) {
      parking.park(wait, shortage);
    } else {
      verdicts.refuse(wait.ticket, rejections.of(wait.ticket, shortage), true);
    }
  }

  private Alarm after(long delay, Wait wait, Consumer<Wait> step) {
    var alarm = new Alarm(time, delay, () -> reentry.later(() -> step.accept(wait)));
    wait.alarms.add(alarm);
    effects.execute(alarm::arm);
    return alarm;
  }

  private void presumeAwaited(Wait wait) {
    if (!wait.decided) {
      wait.ticket.presumeAwaited();
      if (wait.ticket.phase == Phase.QUEUED) {
        room.nest(wait);
        refuseIfStuck(wait);
      }
      // With shared limits, only a denial can show that it is stuck.
      confirmations.newRound();
      dispatch();
    }
  }

  void requeue(Wait wait) {
    wait.ticket.phase = Phase.QUEUED;
    wait.ticket.allow(room.waitsForAll(wait.ticket) ? Leeway.WAITS : Leeway.NONE);
    room.add(wait);
  }

  /**
   * Serves the queue after a call's holdings changed. Even taking more can let a waiter go, by
   * putting the call that held it up at its own class's ceiling.
   */
  void holdingsChanged(Ticket ticket) {
    if (room.pending() > 0) {
      room.freed(ticket);
      dispatch();
    }
  }

  /** Starts every waiter that may start. It follows each change that could let one. */
  void dispatch() {
    for (Waiter next = next(); next != null; next = next()) {
      Wait wait = (Wait) next;
      if (!confirmations.mayAsk(wait)) {
        wakeForQuota(room.quotaDelay());
        return;
      }
      boolean waitsForAll = room.waitsForAll(wait.ticket);
      Obstacle obstacle = waitsForAll ? null : ledger.check(wait.ticket);
      if (obstacle == null) {
        start(wait, waitsForAll ? Gate.Patience.ANYTHING : Gate.Patience.SLOT);
      } else {
        refuse(wait, obstacle, obstacle.constraint());
      }
    }
    confirmations.noneHeld();
    wakeForQuota(room.quotaDelay());
  }

  private @Nullable Waiter next() {
    for (Wait back = parking.next(); back != null; back = parking.next()) {
      comeBack(back);
    }
    return room.next();
  }

  /** Its wait for a deployment must not run, and end in a spill, while its allowance is lacking. */
  private void comeBack(Wait wait) {
    Trip trip = wait.ticket.trip;
    if (trip != null) {
      trip.restartWait();
    }
    requeue(wait);
    refuseIfStuck(wait);
    if (trip != null && !wait.decided && ledger.check(wait.ticket) != null) {
      tryAllowances(wait);
    }
  }

  private void start(Wait wait, Gate.Patience patience) {
    Shortage shortage = bills.decide(wait.ticket, false);
    if (shortage != null) {
      room.remove(wait);
      fallShort(wait, shortage);
      return;
    }
    room.start(wait);
    Confirmations.Question question = confirmations.ask(wait.ticket, patience, 0);
    if (question == null) {
      verdicts.grant(wait.ticket);
    } else {
      confirmations.open(wait, question);
    }
  }

  private void wakeForQuota(long delay) {
    Alarm armed = quotaAlarm;
    Alarm wanted =
        delay < Alarm.NEVER ? new Alarm(time, delay, () -> reentry.later(this::recheck)) : null;
    if (armed != null && wanted != null && armed.ringsBy(wanted)) {
      return;
    }
    quotaAlarm = wanted;
    if (armed != null) {
      effects.execute(armed::close);
    }
    if (wanted != null) {
      effects.execute(wanted::arm);
    }
  }

  /** Serves the queue, and sets the quota's alarm anew. */
  void recheck() {
    wakeForQuota(Alarm.NEVER);
    dispatch();
  }

  /** A guess may delay a call, but not refuse it: one that only a guess holds is sent now. */
  private void expire(Wait wait) {
    Ticket ticket = wait.ticket;
    boolean lastChance =
        !wait.decided
            && ticket.phase == Phase.QUEUED
            && room.waitsForAll(ticket)
            && (room.isHeldByGuess(ticket, Leeway.OUT_OF_TIME)
                || (confirmations.mayBeHeldByGuess() && ledger.check(ticket) == null));
    if (lastChance) {
      start(wait, Gate.Patience.NONE);
      dispatch();
    } else {
      giveUp(wait, RejectReason.TIMEOUT);
    }
  }

  /** Ends a wait for {@code reason}, unless it already has a verdict. */
  void giveUp(Wait wait, RejectReason reason) {
    if (!wait.decided) {
      withdraw(wait, reason);
      dispatch();
    }
  }

  /** Refuses all waiters, but for new attempts of running calls that are being confirmed. */
  void shutDown() {
    for (Wait wait : List.copyOf(verdicts.waits)) {
      if (wait.queued || wait.ticket.kind() != Kind.ATTEMPT) {
        withdraw(wait, RejectReason.SHUTDOWN);
      }
    }
    dispatch();
  }

  /** Serves the queue under new limits, first refusing those who could now wait for ever. */
  void limitsChanged() {
    room.limitsChanged();
    parking.stirAll();
    List.copyOf(verdicts.waits).forEach(this::refuseIfStuck);
    dispatch();
  }

  /** Lets go the waiters that would not have had to wait, had observe mode been on. */
  void releaseObserved() {
    for (Wait wait : List.copyOf(verdicts.waits)) {
      Ticket ticket = wait.ticket;
      boolean waitsForLimit = wait.queued && room.waitsForAll(ticket) && !ticket.isBatchWork();
      Rejection.Limit limit = waitsForLimit ? rejections.limitOf(wait) : null;
      if (limit != null && ticket.overrides(limit.reason())) {
        withdraw(wait, limit.reason());
      }
    }
    dispatch();
  }

  /** Gives every waiter its route anew, after the deployments have changed. */
  void reroute() {
    List<Wait> queued =
        verdicts.waits.stream().filter(wait -> wait.ticket.phase == Phase.QUEUED).toList();
    queued.forEach(room::remove);
    for (Wait wait : verdicts.waits) {
      ledger.providers().router().plan(wait.ticket, Objects.requireNonNull(wait.ticket.trip));
    }
    queued.forEach(this::requeue);
  }

  private void refuseIfStuck(Wait wait) {
    Ticket ticket = wait.ticket;
    if (ticket.phase == Phase.QUEUED) {
      Obstacle forEver = room.waitsForAll(ticket) ? ledger.checkWhenIdle(ticket) : null;
      Obstacle obstacle = forEver != null ? forEver : room.deadlock(ticket);
      if (obstacle != null) {
        refuse(wait, obstacle, forEver != null ? obstacle.constraint() : Constraint.NESTING);
      }
    }
  }

  private void withdraw(Wait wait, RejectReason reason) {
    Ticket ticket = wait.ticket;
    ticket.heldBy = rejections.limitOf(wait);
    Shortage shortage = wait.place != null ? wait.shortage : null;
    switch (ticket.phase) {
      case CONFIRMING -> {
        confirmations.close(wait).giveBack();
        room.undo(ticket);
      }
      case PARKED -> parking.leave(wait);
      default -> room.remove(wait);
    }
    boolean byAllowance =
        shortage != null && (reason == RejectReason.TIMEOUT || reason == shortage.reason());
    verdicts.refuse(
        ticket,
        byAllowance
            ? rejections.of(ticket, reason, Objects.requireNonNull(shortage))
            : rejections.of(ticket, reason),
        wait.queued);
  }

  private void refuse(Wait wait, Obstacle obstacle, Constraint whose) {
    room.remove(wait);
    verdicts.refuse(wait.ticket, rejections.of(wait.ticket, obstacle, whose), true);
  }

  /** Builds the queue anew, after an error that may have left it half changed. */
  void rebuild() {
    room.clear();
    parking.clear();
    confirmations.clear();
    // A set that was cut off may be miscounted, but it can still be walked.
    Set<Wait> open = new LinkedHashSet<>();
    verdicts.waits.forEach(open::add);
    open.removeIf(Wait::isDecided);
    verdicts.waits = open;
    List.copyOf(open).forEach(this::restore);
  }

  private void restore(Wait wait) {
    Ticket ticket = wait.ticket;
    wait.place = null;
    wait.alarms.forEach(alarm -> effects.execute(alarm::arm));
    Confirmations.Question question = confirmations.questionOf(ticket);
    if (question != null && question.unanswered > 0) {
      confirmations.open(wait, question);
      return;
    }
    if (ticket.phase.compareTo(Phase.CONFIRMING) > 0) {
      verdicts.conclude(ticket);
      return;
    }
    if (question != null) {
      question.giveBack();
    }
    ledger.undo(ticket);
    bills.giveBack(ticket);
    if (wait.queued) {
      requeue(wait);
    } else {
      // A newcomer has neither a place nor a timer yet.
      verdicts.refuse(ticket, rejections.of(ticket, RejectReason.ABORTED), false);
    }
  }
}
