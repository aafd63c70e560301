package dev.llmbulkhead.redis;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * The one lock of a gate, and the callbacks that wait for its release. It is not re-entered, and no
 * step waits for the server or for user code.
 *
 * <p>It is a monitor because SDKs end calls while they hold monitors of their own. On Java 21 such
 * pinned threads could take every carrier, all parked behind one that needs a carrier to go on.
 */
final class Guard {
  private final Object lock = new Object();
  private List<Runnable> deferred = new ArrayList<>();

  /** Runs {@code step} under the lock, and then what it deferred. */
  void run(Runnable step) {
    List<Runnable> due;
    synchronized (lock) {
      step.run();
      if (deferred.isEmpty()) {
        return;
      }
      due = deferred;
      deferred = new ArrayList<>();
    }
    due.forEach(Runnable::run);
  }

  /** Returns what {@code reader}, which defers nothing, sees under the lock. */
  <T> T read(Supplier<T> reader) {
    synchronized (lock) {
      return reader.get();
    }
  }

  void defer(Runnable task) {
    deferred.add(task);
  }
}
