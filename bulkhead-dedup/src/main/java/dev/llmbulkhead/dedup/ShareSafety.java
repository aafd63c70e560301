package dev.llmbulkhead.dedup;

import java.io.InputStream;
import java.net.http.HttpResponse;
import java.util.Iterator;
import java.util.concurrent.Flow;
import org.jspecify.annotations.Nullable;

/** Tells results that many callers can read from those that only one can. */
public final class ShareSafety {
  private ShareSafety() {}

  /**
   * Returns whether reading {@code result} uses it up. {@link AutoCloseable} takes in {@link
   * InputStream}, readers, channels and streams. Other objects are not looked into.
   */
  public static boolean isSingleUse(@Nullable Object result) {
    if (result instanceof HttpResponse<?> response && isSingleUse(response.body())) {
      return true;
    }
    return result instanceof AutoCloseable
        || result instanceof Iterator<?>
        || result instanceof Flow.Publisher<?>;
  }
}
