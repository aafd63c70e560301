package dev.llmbulkhead.redis;

import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Tries for a link again and again while there is none, each time on a thread of its own. */
final class Connector {
  /** Each try with such a client fills the log with stack traces. */
  private static final long REST_WHEN_UNUSABLE = TimeUnit.MINUTES.toNanos(1);

  private final Settings settings;
  private final Guard guard;
  private final Supplier<Link> connection;
  private final Consumer<Link> onLink;
  private final Consumer<RuntimeException> onFailure;
  private long nextTry = System.nanoTime();

  /** Makes a connector that gives links and failures under the guard. */
  Connector(
      Settings settings,
      Guard guard,
      Supplier<Link> connection,
      Consumer<Link> onLink,
      Consumer<RuntimeException> onFailure) {
    this.settings = settings;
    this.guard = guard;
    this.connection = connection;
    this.onLink = onLink;
    this.onFailure = onFailure;
  }

  /** Begins a try, unless one failed just now or began lately. One that hangs is not waited for. */
  void tryIfDue(long now) {
    if (now - nextTry >= 0) {
      tryNow(now);
    }
  }

  void tryNow(long now) {
    nextTry = now + 5 * settings.heartbeat();
    Timer.THREADS.newThread(this::connect).start();
  }

  /** Leaves a short rest before the next try. */
  void backOff(long now) {
    nextTry = now + settings.heartbeat() / 2;
  }

  /** Returns whether a failure says that the client has no URI, or has been shut down. */
  static boolean isUnusable(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof RejectedExecutionException) {
        return true;
      }
    }
    return failure instanceof IllegalStateException;
  }

  static String describe(RuntimeException failure) {
    Throwable cause = failure.getCause();
    return failure + (cause == null ? "" : ", because of " + cause);
  }

  private void connect() {
    Link link;
    try {
      link = connection.get();
    } catch (RuntimeException e) {
      guard.run(
          () -> {
            onFailure.accept(e);
            nextTry += isUnusable(e) ? REST_WHEN_UNUSABLE : 0;
          });
      return;
    }
    guard.run(() -> onLink.accept(link));
  }
}
