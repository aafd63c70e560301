package dev.llmbulkhead.http.adapter;

import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** What {@link CompletableFuture} lacks for calls that can be cancelled. */
final class Futures {
  private Futures() {}

  /** Runs blocking work on a virtual thread, which {@code abort} interrupts. */
  static <T> CompletableFuture<T> onVirtualThread(Abort abort, Callable<T> work) {
    var result = new CompletableFuture<T>();
    Thread.startVirtualThread(
        () -> {
          try {
            T value;
            try {
              abort.arm(Thread.currentThread()::interrupt);
              value = work.call();
            } finally {
              // The caller's own code runs next on this thread.
              abort.arm(() -> {});
              Thread.interrupted();
            }
            result.complete(value);
          } catch (Throwable thrown) {
            result.completeExceptionally(thrown);
          }
        });
    return result;
  }

  static Throwable unwrap(Throwable failure) {
    Throwable cause = failure.getCause();
    return failure instanceof CompletionException && cause != null ? cause : failure;
  }

  /** Throws what the client threw on another thread, as the checked type that it declared. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  static <E extends Throwable> E rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }
}
