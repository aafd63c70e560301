package dev.llmbulkhead.http.adapter;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.channels.UnresolvedAddressException;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLPeerUnverifiedException;
import org.jspecify.annotations.Nullable;

/**
 * Reads a client's failure. Some clients have types of their own, which this module cannot name.
 */
final class Causes {
  /** Bounds the walk, since causes can form a cycle. */
  private static final int MAX_CAUSES = 16;

  private Causes() {}

  static boolean isTimeout(@Nullable Throwable failure) {
    return any(
        failure,
        cause -> cause instanceof InterruptedIOException || isNamed(cause, "TimeoutException"));
  }

  /** Says whether this is a failure of a connection, and no cancel or fault of the application. */
  static boolean isOfTheNetwork(Throwable failure) {
    // OkHttp's word for a cancel, which an SDK may pass on before it tells us.
    return !any(
            failure,
            cause -> cause instanceof InterruptedException || "Canceled".equals(cause.getMessage()))
        && (any(failure, IOException.class::isInstance)
            || isTimeout(failure)
            || preventedConnecting(failure));
  }

  /** Says whether the request cannot have reached the provider. */
  static boolean preventedConnecting(Throwable failure) {
    return any(
        failure,
        cause ->
            cause instanceof ConnectException
                || cause instanceof NoRouteToHostException
                || cause instanceof UnknownHostException
                || cause instanceof UnresolvedAddressException
                || cause instanceof SSLHandshakeException
                || cause instanceof SSLPeerUnverifiedException
                || isNamed(cause, "ConnectTimeoutException")
                // The AWS SDK's Netty client sometimes reports even a refused connection so.
                || (cause instanceof TimeoutException
                    && String.valueOf(cause.getMessage())
                        .startsWith("Acquire operation took longer"))
                || (cause instanceof SocketTimeoutException
                    && "connect timed out".equalsIgnoreCase(cause.getMessage())));
  }

  private static boolean isNamed(Throwable cause, String ending) {
    return cause.getClass().getSimpleName().endsWith(ending);
  }

  private static boolean any(@Nullable Throwable failure, Predicate<Throwable> wanted) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
      if (wanted.test(cause)) {
        return true;
      }
      cause = cause.getCause();
    }
    return false;
  }
}
