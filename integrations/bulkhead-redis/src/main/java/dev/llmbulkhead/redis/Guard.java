package dev.llmbulkhead.redis;

import java.util.ArrayList;
import java.util.List;

/** The one lock of a gate, and the callbacks that wait for its release. It is not re-entered. */
final class Guard {
  private List<Runnable> deferred = new ArrayList<>();

  /** Runs {@code step} under the lock, and then what it deferred. */
  void run(Runnable step) {
    List<Runnable> due;
    synchronized (this) {
      step.run();
      if (deferred.isEmpty()) {
        return;
      }
      due = deferred;
      deferred = new ArrayList<>();
    }
    due.forEach(Runnable::run);
  }

  void defer(Runnable task) {
    deferred.add(task);
  }
}
