package dev.llmbulkhead.core;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Calls the gate outside the lock, but in the order that the lock gave. Otherwise a call could
 * reach the store before the release whose place it took, and be denied for no reason.
 */
final class GateOutbox implements Runnable {
  private final Books books;
  private final Queue<Runnable> calls = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean running = new AtomicBoolean();

  GateOutbox(Books books) {
    this.books = books;
  }

  void postLocked(Runnable call) {
    calls.add(call);
    books.deferLocked(this);
  }

  /** Makes the calls, unless another thread is at it. */
  @Override
  public void run() {
    while (!calls.isEmpty() && running.compareAndSet(false, true)) {
      try {
        for (Runnable call = calls.poll(); call != null; call = calls.poll()) {
          try {
            call.run();
          } catch (RuntimeException e) {
            Hooks.log("The gate of the shared limits", e);
          }
        }
      } finally {
        running.set(false);
      }
    }
  }
}
