package dev.llmbulkhead.core;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.Waiter;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.core.time.Alarm;
import org.jspecify.annotations.Nullable;

/** Ends waits: it hands freed capacity to the queue, and takes out the waiters who give up. */
final class Dispatcher {
  private final Books books;
  private final Ledger ledger;
  private final WaitingRoom room;
  private final Verdicts verdicts;
  private final TimeSource time;

  /** The one wake-up for all who wait for quota. */
  private @Nullable Alarm quotaAlarm;

  Dispatcher(Books books, Verdicts verdicts, TimeSource time) {
    this.books = books;
    this.ledger = books.ledger;
    this.room = books.room;
    this.verdicts = verdicts;
    this.time = time;
  }

  /**
   * Serves the queue after a call's holdings changed. Even taking more can let a waiter go, by
   * putting the call that held it up at its own class's ceiling.
   */
  void holdingsChangedLocked(Ticket ticket) {
    // While closing, refusing an attempt may end its call. That room must go to nobody.
    if (room.pending() > 0 && !books.closed) {
      room.freed(ticket);
      dispatchLocked();
    }
  }

  /** Starts every waiter that may start. It follows each change that could let one. */
  void dispatchLocked() {
    SharedAdmissions shared = books.sharing == null ? null : books.sharing.admissions;
    for (Waiter next = room.next(); next != null; next = room.next()) {
      Wait wait = (Wait) next;
      if (shared != null && !shared.mayAskLocked(wait)) {
        wakeForQuotaLocked(wait.ticket.isQuotaOnly() ? Alarm.NEVER : room.quotaDelay());
        return;
      }
      Obstacle obstacle = room.waitsForAll(wait.ticket) ? null : ledger.check(wait.ticket);
      if (obstacle != null) {
        refuseLocked(wait, obstacle);
        continue;
      }
      room.start(wait);
      if (shared == null) {
        concludeLocked(wait, verdicts.grantLocked(wait.ticket));
      } else {
        shared.askLocked(wait);
      }
    }
    if (shared != null) {
      shared.noneHeldLocked();
    }
    wakeForQuotaLocked(room.quotaDelay());
  }

  private void wakeForQuotaLocked(long delay) {
    Alarm armed = quotaAlarm;
    Alarm wanted = delay < Alarm.NEVER ? new Alarm(time, delay, this::onQuotaAlarm) : null;
    if (armed != null && wanted != null && armed.ringsBy(wanted)) {
      return;
    }
    quotaAlarm = wanted;
    if (armed != null) {
      books.deferLocked(armed::cancel);
    }
    if (wanted != null) {
      books.deferLocked(wanted::arm);
    }
  }

  private void onQuotaAlarm() {
    books.lock();
    try {
      wakeForQuotaLocked(Alarm.NEVER);
      dispatchLocked();
    } finally {
      books.unlock();
    }
  }

  /** Ends a wait for {@code reason}, unless it already has a verdict. */
  void withdraw(Wait wait, RejectReason reason) {
    books.lock();
    try {
      if (wait.verdict == null) {
        refuseLocked(wait, reason);
        dispatchLocked();
      }
    } finally {
      books.unlock();
    }
  }

  /** Refuses all waiters. */
  void shutDownLocked() {
    for (Waiter waiter : room.waiters()) {
      refuseLocked((Wait) waiter, RejectReason.SHUTDOWN);
    }
    dispatchLocked();
  }

  /** Serves the queue under new limits, first refusing those who could now wait for ever. */
  void limitsChangedLocked() {
    room.limitsChanged();
    for (Waiter waiter : room.waiters()) {
      Wait wait = (Wait) waiter;
      // Refusing an attempt may have ended its call, and so started this waiter.
      boolean atRisk = wait.verdict == null && room.waitsForAll(wait.ticket);
      Obstacle obstacle = atRisk ? ledger.checkWhenIdle(wait.ticket) : null;
      if (obstacle != null) {
        refuseLocked(wait, obstacle);
      }
    }
    dispatchLocked();
  }

  /** Takes out a waiter for {@code reason}. The caller dispatches afterwards. */
  void refuseLocked(Wait wait, RejectReason reason) {
    if (books.sharing == null || !books.sharing.admissions.recallLocked(wait)) {
      room.remove(wait);
    }
    concludeLocked(
        wait,
        verdicts.refuseLocked(
            wait.ticket, verdicts.rejectionLocked(wait.ticket, reason), !wait.unqueued));
  }

  private void refuseLocked(Wait wait, Obstacle obstacle) {
    room.remove(wait);
    concludeLocked(
        wait,
        verdicts.refuseLocked(wait.ticket, verdicts.rejectionLocked(wait.ticket, obstacle), true));
  }

  void concludeLocked(Wait wait, Admission verdict) {
    wait.verdict = verdict;
    books.deferLocked(wait);
  }
}
