package dev.llmbulkhead.httpclient;

import java.io.IOException;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;

/**
 * The calls that a client has taken and not answered. The wrapped client knows nothing of those
 * that wait for admission, yet an orderly shutdown must let them run.
 */
final class OpenCalls {
  private final Set<CompletableFuture<?>> answers = ConcurrentHashMap.newKeySet();
  private volatile boolean closed;

  /** Takes a call, and returns a future to complete once it has been answered. */
  CompletableFuture<Boolean> open() throws IOException {
    var answer = new CompletableFuture<Boolean>();
    track(answer);
    if (closed) {
      answer.complete(true);
      throw closedFailure();
    }
    return answer;
  }

  /** Takes a call whose own future says when it has been answered. */
  <T> CompletableFuture<T> openAsync(Supplier<CompletableFuture<T>> send) {
    if (closed) {
      return CompletableFuture.failedFuture(closedFailure());
    }
    CompletableFuture<T> answer = send.get();
    track(answer);
    return answer;
  }

  @SuppressWarnings("UndefinedEquals") // These futures are equal to themselves alone.
  private void track(CompletableFuture<?> answer) {
    answers.add(answer);
    // A future derived from the answer would pass for a caller who still wants it.
    var unused =
        CompletableFuture.allOf(answer).whenComplete((result, failure) -> answers.remove(answer));
  }

  /** Takes no more calls, and runs {@code then} once the others have been answered. */
  void close(Runnable then) {
    closed = true;
    var unused =
        CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
            .whenComplete((result, failure) -> then.run());
  }

  /** Takes no more calls, and fails the others. */
  void abort() {
    closed = true;
    answers.forEach(answer -> answer.completeExceptionally(closedFailure()));
  }

  /** The type and the message are the JDK's own. */
  private static IOException closedFailure() {
    return new IOException("closed");
  }
}
