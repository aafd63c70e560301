package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.BorrowDeadlineException;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedByInterruptException;
import java.util.concurrent.CancellationException;

/** How a call's work ended. */
public enum Outcome {
  /** It ran to its end, so its last report is the whole usage. */
  FINISHED,
  /** Nobody knows, as when a permit is released. */
  UNKNOWN,
  /** Its caller cancelled it or stopped waiting, so the provider has probably begun on it. */
  STOPPED,
  /** It threw for another reason, which is mostly that the provider turned it away. */
  FAILED,
  /** It threw because it found no way to the provider. */
  UNREACHED,
  /** It was granted but never began, so it spends no quota. */
  UNSENT;

  /** Bounds the walk, since causes can form a cycle. */
  private static final int MOST_CAUSES = 64;

  /**
   * Returns the outcome of work that threw. Each client has timeouts of its own, named for that.
   */
  public static Outcome of(Throwable thrown) {
    Outcome outcome = Thread.currentThread().isInterrupted() ? STOPPED : FAILED;
    Throwable cause = thrown;
    for (int depth = 0; cause != null && depth < MOST_CAUSES; depth++, cause = cause.getCause()) {
      String name = cause.getClass().getSimpleName();
      if (cause instanceof ConnectException
          || cause instanceof UnknownHostException
          || cause instanceof NoRouteToHostException
          || name.contains("ConnectTimeout")) {
        return UNREACHED;
      }
      if (cause instanceof InterruptedException
          || cause instanceof InterruptedIOException
          || cause instanceof ClosedByInterruptException
          || cause instanceof CancellationException
          || cause instanceof BorrowDeadlineException
          || name.contains("Timeout")) {
        outcome = STOPPED;
      }
    }
    return outcome;
  }
}
