package dev.llmbulkhead.redis;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/** The one lock of a gate, and the callbacks that wait for its release. It is not re-entered. */
final class Guard {
  private final ReentrantLock lock = new ReentrantLock();
  private List<Runnable> deferred = new ArrayList<>();

  /** Runs {@code step} under the lock, and then what it deferred. */
  void run(Runnable step) {
    List<Runnable> due;
    lock.lock();
    try {
      step.run();
      if (deferred.isEmpty()) {
        return;
      }
      due = deferred;
      deferred = new ArrayList<>();
    } finally {
      lock.unlock();
    }
    due.forEach(Runnable::run);
  }

  /** Returns what {@code reader}, which defers nothing, sees under the lock. */
  <T> T read(Supplier<T> reader) {
    lock.lock();
    try {
      return reader.get();
    } finally {
      lock.unlock();
    }
  }

  void defer(Runnable task) {
    deferred.add(task);
  }
}
