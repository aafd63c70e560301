package dev.llmbulkhead.langchain4j;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.langchain4j.http.client.HttpRequest;
import dev.llmbulkhead.http.Caller;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Knows whose requests are due to go on.
 *
 * <p>LangChain4j retries an asynchronous request from a timer, and starts the next round of a tool
 * loop on the tool's thread. Neither thread has a caller, so the request would lose its tenant, and
 * inside an admitted call it would wait for the slot that its own call holds. But a retry repeats a
 * request that failed, and a round answers a tool call by the id that the provider gave it.
 */
final class FollowUps {
  /** Longer than LangChain4j backs off in its first ten retries. */
  private static final long RETRY_SECONDS = 30;

  private static final long TOOL_SECONDS = 600;

  private static final Pattern ID = Pattern.compile("\"(?:call_)?id\"\\s*:\\s*\"([^\"]{1,200})\"");
  private static final Pattern TOOL_CALL =
      Pattern.compile("\"(tool_calls|tool_use|function_call)\"");
  private static final Pattern ANSWERED_ID =
      Pattern.compile("\"(?:tool_call_id|tool_use_id|call_id)\"\\s*:\\s*\"([^\"]{1,200})\"");

  private final Map<Object, List<Due>> expected = new HashMap<>();

  /** It holds no prompt and no credential. */
  private record Retry(int urlHash, int headersHash, int bodyHash) {
    Retry(HttpRequest request) {
      this(
          request.url().hashCode(), request.headers().hashCode(), Objects.hashCode(request.body()));
    }
  }

  /** It is equal to itself alone, since one caller may have several. */
  private static final class Due {
    final Caller caller;
    final CompletableFuture<Boolean> over = new CompletableFuture<>();

    Due(Caller caller) {
      this.caller = caller;
    }
  }

  /** Notes that {@code caller}'s request has failed, and may come again. */
  void expectRetry(HttpRequest request, Caller caller) {
    if (!caller.context().isEmpty()) {
      expect(new Retry(request), caller, RETRY_SECONDS);
    }
  }

  /** Notes the tool calls in a reply to {@code caller}, or in one event of it. */
  void expectAnswers(@Nullable String reply, Caller caller) {
    Matcher toolCall = TOOL_CALL.matcher(Objects.requireNonNullElse(reply, ""));
    if (reply != null && !caller.context().isEmpty() && toolCall.find()) {
      Matcher id = ID.matcher(reply).region(toolCall.end(), reply.length());
      // Every call of a reply is answered in the same request, so the first id is enough.
      if (id.find()) {
        expect(id.group(1), caller, TOOL_SECONDS);
      }
    }
  }

  /** Returns the caller whom a request goes on for, if this thread has none of its own. */
  Caller callerOf(HttpRequest request, Caller ofThread) {
    if (isIdle()) {
      return ofThread;
    }
    boolean wanted = ofThread.context().isEmpty();
    // An identical request that has a caller is another one, and leaves the retry due.
    Caller earlier = wanted ? take(new Retry(request), true) : null;
    Matcher answered = ANSWERED_ID.matcher(Objects.requireNonNullElse(request.body(), ""));
    while (answered.find()) {
      Caller asker = take(answered.group(1), false);
      earlier = earlier == null ? asker : earlier;
    }
    return wanted && earlier != null ? earlier : ofThread;
  }

  private void expect(Object key, Caller caller, long seconds) {
    var due = new Due(caller);
    synchronized (this) {
      expected.computeIfAbsent(key, absent -> new ArrayList<>()).add(due);
    }
    var unused = due.over.completeOnTimeout(true, seconds, SECONDS).thenRun(() -> forget(key, due));
  }

  private synchronized boolean isIdle() {
    return expected.isEmpty();
  }

  /**
   * The latest goes first, since a request that has run out of retries leaves its entry behind.
   * Identical requests can swap callers at no cost. But some servers number their tool calls, and
   * an id that two tenants have been given tells nothing.
   */
  private synchronized @Nullable Caller take(Object key, boolean interchangeable) {
    List<Due> all = expected.get(key);
    if (all == null) {
      return null;
    }
    Due latest = all.getLast();
    if (!interchangeable
        && all.stream().anyMatch(due -> !due.caller.tenant().equals(latest.caller.tenant()))) {
      return null;
    }
    forget(key, latest);
    latest.over.cancel(false);
    return latest.caller;
  }

  private synchronized void forget(Object key, Due due) {
    List<Due> all = expected.get(key);
    if (all != null && all.remove(due) && all.isEmpty()) {
      expected.remove(key);
    }
  }
}
