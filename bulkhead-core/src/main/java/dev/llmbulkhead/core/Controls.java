package dev.llmbulkhead.core;

import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.spi.LimitRules;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;

/** What an operator does to a bulkhead: changing its limits, closing it and draining it. */
final class Controls {
  private final Books books;
  private final Dispatcher dispatcher;
  private final Events events;
  private final TimeSource time;
  private final Events.Mailbox reconfigurations = new Events.Mailbox();

  Controls(Books books, Dispatcher dispatcher, Events events, TimeSource time) {
    this.books = books;
    this.dispatcher = dispatcher;
    this.events = events;
    this.time = time;
  }

  Limits limits() {
    books.lock();
    try {
      return books.ledger.limits();
    } finally {
      books.unlock();
    }
  }

  boolean applyLimits(Limits next) {
    while (true) {
      Limits current = limits();
      if (next.revision() <= current.revision()) {
        return false;
      }
      if (replace(current, next)) {
        return true;
      }
    }
  }

  Limits setBudget(long tokens) {
    while (true) {
      Limits current = limits();
      Limits next = withBudget(current, tokens);
      if (replace(current, next)) {
        return next;
      }
    }
  }

  static Limits withBudget(Limits current, long tokens) {
    if (current.tokenBudget().isEmpty()) {
      throw new IllegalStateException(
          "setBudget needs a bulkhead that was built with a tokenBudget");
    }
    return current.nextRevision().withTokenBudget(tokens);
  }

  /** Checks {@code next} outside the lock, then swaps it in unless another change came first. */
  private boolean replace(Limits current, Limits next) {
    LimitRules.checkUpdate(current, next);
    return swap(current, next, Runnable::run);
  }

  boolean swap(Limits current, Limits next, Executor deliverOn) {
    books.lock();
    try {
      if (!books.ledger.limits().equals(current)) {
        return false;
      }
      books.ledger.apply(next);
      dispatcher.limitsChangedLocked();
      if (events.wanted()) {
        events.postLocked(
            reconfigurations, new EventRecords.Reconfigured(current, next), deliverOn);
      }
      return true;
    } finally {
      books.unlock();
    }
  }

  void close() {
    books.lock();
    try {
      if (!books.closed) {
        books.closed = true;
        if (books.sharing != null) {
          books.sharing.closeLocked();
        }
        dispatcher.shutDownLocked();
      }
    } finally {
      books.unlock();
    }
  }

  /** Waits until the bulkhead is idle, for {@code timeout} nanoseconds at most. */
  DrainResult drain(long timeout) throws InterruptedException {
    var idle = new Signal();
    var expired = new Signal();
    Alarm alarm = timeout > 0 && timeout < Alarm.NEVER ? new Alarm(time, timeout, expired) : null;
    books.lock();
    try {
      books.whenIdleLocked(idle);
    } finally {
      books.unlock();
    }
    Thread thread = Thread.currentThread();
    if (alarm != null && !idle.isRaised()) {
      alarm.arm();
    }
    while (timeout > 0 && !idle.isRaised() && !expired.isRaised() && !thread.isInterrupted()) {
      LockSupport.park(this);
    }
    if (alarm != null) {
      alarm.cancel();
    }
    DrainResult result = endDrain(idle);
    if (!result.drained() && thread.isInterrupted()) {
      throw new InterruptedException("Interrupted while draining");
    }
    return result;
  }

  private DrainResult endDrain(Signal idle) {
    books.lock();
    try {
      return books.cancelWhenIdleLocked(idle)
          ? new DrainResult(false, books.inFlight + books.bypasses.running(), books.room.pending())
          : new DrainResult(true, 0, 0);
    } finally {
      books.unlock();
    }
  }
}
