package dev.llmbulkhead.dedup;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One call that waits, on its own thread, for the outcome of a flight. */
public final class Follower {
  private final Thread thread = Thread.currentThread();
  private volatile @Nullable Landing outcome;
  private @Nullable CompletableFuture<Landing> later;

  // Its place in the flight's list, guarded by the flight.
  @Nullable Follower previous;
  @Nullable Follower next;

  Follower() {}

  /** Returns the outcome, or null while there is none. The thread is unparked when there is. */
  public @Nullable Landing outcome() {
    return outcome;
  }

  /** Returns the outcome to come, after {@link Landing.Signal#LATER}. */
  public CompletableFuture<Landing> later() {
    return Objects.requireNonNull(later);
  }

  void defer() {
    later = new CompletableFuture<>();
    outcome = Landing.Signal.LATER;
  }

  void deliver(Landing delivered) {
    if (later != null) {
      later.complete(delivered);
    } else {
      outcome = delivered;
      wake();
    }
  }

  void wake() {
    LockSupport.unpark(thread);
  }
}
