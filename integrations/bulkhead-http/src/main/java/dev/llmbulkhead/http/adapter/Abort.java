package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.CallHandle;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/**
 * How one request is cancelled. Each of its steps arms this with the way to stop that step, so a
 * cancel reaches whichever is under way, and every later one as it starts.
 */
final class Abort {
  private @Nullable Runnable stop;
  private volatile boolean fired;
  private volatile @Nullable Registration listening;

  /** Fires when {@code handle} is closed, until {@link #done}. */
  void listenTo(CallHandle handle) {
    listening = handle.onClose(this::fire);
  }

  void arm(Runnable stop) {
    synchronized (this) {
      this.stop = stop;
    }
    if (fired) {
      fire();
    }
  }

  void fire() {
    Runnable armed;
    synchronized (this) {
      fired = true;
      armed = stop;
      stop = null;
    }
    if (armed != null) {
      runQuietly(armed);
    }
  }

  boolean hasFired() {
    return fired;
  }

  void throwIfFired() {
    if (hasFired()) {
      throw cancellation();
    }
  }

  static CancellationException cancellation() {
    return new CancellationException("The call was cancelled");
  }

  /** Stops listening, so that a long-lived handle does not keep every call that it has seen. */
  void done() {
    Registration registration = listening;
    if (registration != null) {
      registration.close();
    }
  }

  static void runQuietly(Runnable stop) {
    try {
      stop.run();
    } catch (RuntimeException _) {
      // OkHttp objects to a close beside a read, and the reader hears of that itself.
    }
  }
}
