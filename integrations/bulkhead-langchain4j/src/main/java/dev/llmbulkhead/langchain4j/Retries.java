package dev.llmbulkhead.langchain4j;

import static java.util.concurrent.TimeUnit.MINUTES;

import dev.langchain4j.http.client.HttpRequest;
import dev.llmbulkhead.http.Caller;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Remembers whose asynchronous requests have failed.
 *
 * <p>LangChain4j retries them from a timer, as new requests. A retry would lose its tenant, and
 * inside an admitted call it would wait for the slot that its own call holds.
 */
final class Retries {
  /** Longer than LangChain4j backs off in its first dozen retries. */
  private static final Executor EXPIRY = CompletableFuture.delayedExecutor(2, MINUTES);

  private static final String RETRIER = "dev.langchain4j.internal.RetryUtils";
  private static final String FIRST_ATTEMPT = "withRetryMappingExceptionsAsync";

  /** It holds no prompt. A collision could only swap the callers of two retries. */
  private record Key(String url, int bodyHash) {
    Key(HttpRequest request) {
      this(request.url(), Objects.hashCode(request.body()));
    }
  }

  private final Map<Key, Deque<Caller>> expected = new HashMap<>();

  /** Notes that {@code caller}'s request has failed, and may come again. */
  void expect(HttpRequest request, Caller caller) {
    var key = new Key(request);
    synchronized (this) {
      expected.computeIfAbsent(key, _ -> new ArrayDeque<>()).addLast(caller);
    }
    EXPIRY.execute(() -> forget(key, caller));
  }

  /** Returns the caller of the failed request that this one repeats, or else this thread's. */
  Caller callerOf(HttpRequest request) {
    Caller earlier = isExpectingAny() && isRetrying() ? take(new Key(request)) : null;
    return earlier != null ? earlier : Caller.current();
  }

  private synchronized boolean isExpectingAny() {
    return !expected.isEmpty();
  }

  /** The latest goes first, since a request that has run out of retries leaves its entry behind. */
  private synchronized @Nullable Caller take(Key key) {
    Deque<Caller> callers = expected.get(key);
    if (callers == null) {
      return null;
    }
    Caller caller = callers.getLast();
    forget(key, caller);
    return caller;
  }

  private synchronized void forget(Key key, Caller caller) {
    Deque<Caller> callers = expected.get(key);
    if (callers != null && callers.removeLastOccurrence(caller) && callers.isEmpty()) {
      expected.remove(key);
    }
  }

  /** Nothing but the stack tells a retry from another caller's identical request. */
  private static boolean isRetrying() {
    List<String> methods =
        StackWalker.getInstance()
            .walk(
                frames ->
                    frames
                        .filter(frame -> frame.getClassName().startsWith(RETRIER))
                        .map(StackWalker.StackFrame::getMethodName)
                        .toList());
    return !methods.isEmpty() && !methods.contains(FIRST_ATTEMPT);
  }
}
