package dev.llmbulkhead.http;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.adapter.RefusalMarks;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Tells a bulkhead's refusal from a client's other failures.
 *
 * <p>No client retries a refusal.
 *
 * <table>
 * <caption>What a refusal looks like</caption>
 * <tr><th>Client <th>A refusal is
 * <tr><td>The JDK's, openai-java, anthropic-java, Spring's <td>A
 *     {@code BulkheadRejectedException}, thrown or failing the future
 * <tr><td>LangChain4j <td>A {@code NonRetriableException} around that; a stream's handler gets
 *     it unwrapped or in a {@code CompletionException}
 * <tr><td>OkHttp <td>A 429 with {@code x-should-retry: false}. Use
 *     {@code BulkheadOkHttp.rejectionOf(response)}. If an SDK throws for it,
 *     {@code Refusals.find} works for the process's latest 16,384 refusals.
 * </table>
 */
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
