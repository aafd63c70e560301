package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.CallHandle;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * How one request is cancelled. Each of its steps arms this with the way to stop that step, so a
 * cancel reaches whichever is under way, and every later one as it starts.
 */
final class Abort {
  private @Nullable Runnable stop;
  private volatile boolean fired;
  private volatile @Nullable Duration silence;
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

  void fireAfterSilence(Duration limit) {
    silence = limit;
    fire();
  }

  /** Returns what a call fails with once this has fired. */
  Exception asFailure() {
    return silence == null ? cancellation() : asIoFailure();
  }

  IOException asIoFailure() {
    Duration limit = silence;
    return limit == null
        ? new IOException("The call was cancelled")
        : new IOException(
            "The reply was cut off after %s of silence; see HttpBulkhead.withLongestSilence"
                .formatted(limit),
            new TimeoutException());
  }

  boolean hasFired() {
    return fired;
  }

  void throwIfFired() {
    if (hasFired()) {
      throw cancellation();
    }
  }

  private static CancellationException cancellation() {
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
    } catch (RuntimeException e) {
      // OkHttp objects to a close beside a read, and the reader hears of that itself.
    }
  }
}
