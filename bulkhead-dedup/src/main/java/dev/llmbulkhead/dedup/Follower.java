package dev.llmbulkhead.dedup;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** One call that waits, on its own thread, for the outcome of a flight. */
public final class Follower {
  private final Thread thread = Thread.currentThread();
  private volatile @Nullable Outcome outcome;
  private @Nullable CompletableFuture<Outcome> later;

  // Its place in the flight's list, guarded by the flight.
  @Nullable Follower previous;
  @Nullable Follower next;

  Follower() {}

  /** Returns the outcome, or null while there is none. The thread is unparked when there is. */
  public @Nullable Outcome outcome() {
    return outcome;
  }

  /** Returns the outcome to come, after {@link Outcome.Signal#LATER}. */
  public CompletableFuture<Outcome> later() {
    return Objects.requireNonNull(later);
  }

  void defer() {
    later = new CompletableFuture<>();
    outcome = Outcome.Signal.LATER;
  }

  void deliver(Outcome delivered) {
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
