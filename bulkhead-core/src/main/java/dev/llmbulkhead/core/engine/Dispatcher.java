package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.shared.Gate;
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
      Verdicts verdicts,
      Rejections rejections,
      Confirmations confirmations,
      Effects effects,
      Reentry reentry,
      TimeSource time) {
    this.ledger = ledger;
    this.room = room;
    this.verdicts = verdicts;
    this.rejections = rejections;
    this.confirmations = confirmations;
    this.effects = effects;
    this.reentry = reentry;
    this.time = time;
  }

  /** Queues a call that may wait, for {@code timeout} nanoseconds at most. */
  void enqueue(Wait wait, long timeout) {
    Ticket ticket = wait.ticket;
    if (room.isFullFor(ticket)) {
      withdraw((Wait) Objects.requireNonNull(room.displacedBy(ticket)), RejectReason.QUEUE_LIMIT);
    }
    if (timeout != Alarm.NEVER) {
      after(timeout, wait, this::expire);
    }
    if (ticket.mayHaveMoreCallers()) {
      after(PRESUMED_AWAITED_AFTER, wait, this::presumeAwaited);
    }
    wait.queued = true;
    requeue(wait);
    if (room.waitsForAll(ticket)) {
      // It may have changed whose turn it is, and may need the quota's alarm.
      dispatch();
    }
  }

  private void after(long delay, Wait wait, Consumer<Wait> step) {
    var alarm = new Alarm(time, delay, () -> reentry.later(() -> step.accept(wait)));
    wait.alarms.add(alarm);
    effects.execute(alarm::arm);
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
    for (Waiter next = room.next(); next != null; next = room.next()) {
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

  private void start(Wait wait, Gate.Patience patience) {
    room.start(wait);
    if (confirmations.confirm(wait.ticket, patience)) {
      verdicts.grant(wait.ticket);
    } else {
      confirmations.open(wait, patience, 0);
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
    List.copyOf(verdicts.waits).forEach(this::refuseIfStuck);
    dispatch();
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
    if (wait.ticket.phase == Phase.CONFIRMING) {
      confirmations.close(wait);
      room.undo(wait.ticket);
    } else {
      room.remove(wait);
    }
    verdicts.refuse(wait.ticket, rejections.of(wait.ticket, reason), wait.queued);
  }

  private void refuse(Wait wait, Obstacle obstacle, Constraint whose) {
    room.remove(wait);
    verdicts.refuse(wait.ticket, rejections.of(wait.ticket, obstacle, whose), true);
  }

  /** Builds the queue anew, after an error that may have left it half changed. */
  void rebuild() {
    room.clear();
    // A set that was cut off may be miscounted, but it can still be walked.
    Set<Wait> open = new LinkedHashSet<>();
    verdicts.waits.forEach(open::add);
    open.removeIf(Wait::isDecided);
    verdicts.waits = open;
    for (Wait wait : List.copyOf(open)) {
      Ticket ticket = wait.ticket;
      if (ticket.phase == Phase.ARRIVING || ticket.phase == Phase.QUEUED) {
        ledger.undo(ticket);
        requeue(wait);
      } else if (ticket.phase != Phase.CONFIRMING) {
        verdicts.conclude(ticket);
      } else if (wait.queued) {
        room.keepPlace(wait, true);
      }
      wait.alarms.forEach(alarm -> effects.execute(alarm::arm));
    }
  }
}
