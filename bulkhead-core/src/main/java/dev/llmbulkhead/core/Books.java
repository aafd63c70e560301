package dev.llmbulkhead.core;

import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.queue.WaitingRoom;
import dev.llmbulkhead.spi.BulkheadConfig;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The state that one lock guards, and the work that waits for that lock's release. */
final class Books {
  final Ledger ledger;
  final WaitingRoom room;
  final BypassTally bypasses = new BypassTally();
  private final BriefLock lock = new BriefLock();

  /** Written under the lock. */
  volatile boolean closed;

  /** Admitted calls that have not been released. */
  int inFlight;

  /** Mailboxes whose events have not all reached the listeners. */
  int delivering;

  /** Calls that the ledger has booked and the gate has yet to confirm. */
  int provisional;

  /** Set while the bulkhead is built, if its limits are shared with other replicas. */
  @Nullable Sharing sharing;

  private @Nullable List<Runnable> deferred;
  private @Nullable List<Runnable> onIdle;

  Books(BulkheadConfig config, TimeSource time) {
    ledger = new Ledger(config.limits(), config.model(), time);
    room = new WaitingRoom(ledger, config.fair());
  }

  void lock() {
    lock.lock();
  }

  /** Releases the lock, then runs what was deferred under it. */
  void unlock() {
    if (deferred == null && onIdle == null) {
      lock.unlock();
    } else {
      unlockAndRun();
    }
  }

  private void unlockAndRun() {
    List<Runnable> tasks = deferred;
    deferred = null;
    List<Runnable> idle = null;
    if (onIdle != null && isIdleLocked()) {
      idle = onIdle;
      onIdle = null;
    }
    lock.unlock();
    runAll(tasks);
    runAll(idle);
  }

  /** One task's failure, such as a time source's, must not leave the next waiter asleep. */
  private static void runAll(@Nullable List<Runnable> tasks) {
    for (int i = 0; tasks != null && i < tasks.size(); i++) {
      try {
        tasks.get(i).run();
      } catch (RuntimeException | Error e) {
        Hooks.log("A wake-up", e);
      }
    }
  }

  /** Runs {@code task} on this thread as soon as it has released the lock. */
  void deferLocked(Runnable task) {
    if (deferred == null) {
      deferred = new ArrayList<>(2);
    }
    deferred.add(task);
  }

  /** Runs {@code task} once, when a release of the lock next leaves the bulkhead idle. */
  void whenIdleLocked(Runnable task) {
    if (onIdle == null) {
      onIdle = new ArrayList<>(1);
    }
    onIdle.add(task);
  }

  /** Returns false if the bulkhead has been idle since, so that the task runs or has run. */
  boolean cancelWhenIdleLocked(Runnable task) {
    if (onIdle == null || !onIdle.remove(task)) {
      return false;
    }
    if (onIdle.isEmpty()) {
      onIdle = null;
    }
    return true;
  }

  private boolean isIdleLocked() {
    return inFlight + provisional == 0
        && room.pending() == 0
        && bypasses.running() == 0
        && delivering == 0;
  }
}
