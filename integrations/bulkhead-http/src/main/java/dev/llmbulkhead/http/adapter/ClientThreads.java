package dev.llmbulkhead.http.adapter;

import java.util.Map;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;

/** Threads of our own on which a client may block. */
final class ClientThreads {
  private static final boolean MONITORS_PIN = Runtime.version().feature() < 24;

  private ClientThreads() {}

  /**
   * Returns whether a virtual thread that waits for this request may be pinned. OkHttp waits for
   * HTTP/2 inside a monitor, and speaks it only over TLS.
   */
  private static boolean mayPin(RequestHead head) {
    return MONITORS_PIN && !"http".equalsIgnoreCase(head.uri().getScheme());
  }

  /** Returns the same for reading its reply, whose headers may be some that HTTP/2 forbids. */
  static boolean mayPin(RequestHead head, Map<String, ?> replyHeaders) {
    return mayPin(head)
        && replyHeaders.keySet().stream()
            .noneMatch(
                name ->
                    name.equalsIgnoreCase("transfer-encoding")
                        || name.equalsIgnoreCase("connection"));
  }

  /** Prefers a virtual thread, where an interrupt also ends a socket's read. */
  static Thread.Builder builderFor(RequestHead head) {
    return mayPin(head) ? Thread.ofPlatform().daemon() : Thread.ofVirtual();
  }

  /** Runs {@code work} here, or on a platform thread if it might pin this one. */
  static <T, E extends Exception> T callUnpinned(RequestHead head, Callable<T> work) throws E {
    var task = new FutureTask<>(work);
    if (mayPin(head) && Thread.currentThread().isVirtual()) {
      return ClientThreads.<T, E>await(task, builderFor(head).start(task));
    }
    task.run();
    return ClientThreads.<T, E>await(task, Thread.currentThread());
  }

  /** Passes an interrupt on to {@code worker}, but waits for its task to end all the same. */
  static <T, E extends Exception> T await(FutureTask<T> task, Thread worker) throws E {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return task.get();
        } catch (InterruptedException e) {
          interrupted = true;
          worker.interrupt();
        } catch (ExecutionException e) {
          throw Futures.<E>rethrow(Objects.requireNonNullElse(e.getCause(), e));
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
