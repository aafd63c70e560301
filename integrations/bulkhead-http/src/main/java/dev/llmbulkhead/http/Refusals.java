package dev.llmbulkhead.http;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.adapter.RefusalMarks;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Tells a bulkhead's refusal from a client's other failures. */
public final class Refusals {
  /** Bounds the walk, since causes can form a cycle. */
  private static final int MAX_CAUSES = 64;

  private Refusals() {}

  /**
   * Returns the rejection behind an exception from any adapted client, however it was wrapped on
   * the way. A provider's own 429 is not a rejection.
   */
  public static Optional<Rejection> find(@Nullable Throwable failure) {
    Throwable cause = failure;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
      Rejection rejection =
          cause instanceof BulkheadRejectedException refused
              ? refused.rejection()
              : RefusalMarks.find(cause.getMessage());
      if (rejection != null) {
        return Optional.of(rejection);
      }
      cause = cause.getCause();
    }
    return Optional.empty();
  }
}
