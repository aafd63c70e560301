package dev.llmbulkhead.dedup;

import java.io.InterruptedIOException;
import java.net.SocketTimeoutException;
import java.nio.channels.ClosedByInterruptException;
import java.util.Locale;

/** Tells a leader that was interrupted, which is its own affair, from a call that failed. */
public final class Interruptions {
  /** Bounds the walk, since causes can form a cycle. */
  private static final int MAX_CAUSES = 64;

  private Interruptions() {}

  /** Returns whether an interrupt is among the causes of {@code failure}. */
  public static boolean caused(Throwable failure) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
      if (cause instanceof InterruptedException || cause instanceof ClosedByInterruptException) {
        return true;
      }
      if (cause instanceof InterruptedIOException io && !isTimeout(io)) {
        return true;
      }
      cause = cause.getCause();
    }
    return false;
  }

  /**
   * Apache HttpClient's timeouts are subclasses named for it; OkHttp's are the plain class with the
   * message "timeout" or "deadline reached".
   */
  private static boolean isTimeout(InterruptedIOException failure) {
    String text =
        (failure.getClass().getSimpleName() + " " + failure.getMessage()).toLowerCase(Locale.ROOT);
    return failure instanceof SocketTimeoutException
        || text.contains("timeout")
        || text.contains("timed out")
        || text.contains("deadline");
  }
}
