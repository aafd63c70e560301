package dev.llmbulkhead.langchain4j;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.langchain4j.http.client.HttpRequest;
import dev.llmbulkhead.http.Caller;
import java.util.ArrayList;
import java.util.Comparator;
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

  /** Who sends a request, and how often it has failed before. */
  record Sender(Caller caller, int failures) {}

  /** It is equal to itself alone, since one caller may have several. */
  private static final class Due {
    final Sender sender;
    final CompletableFuture<Boolean> over = new CompletableFuture<>();

    Due(Sender sender) {
      this.sender = sender;
    }
  }

  /**
   * Notes that a request has failed, and may come again. An anonymous one counts too, or its retry
   * would pass for another's.
   */
  void expectRetry(HttpRequest request, Sender sender) {
    expect(new Retry(request), new Sender(sender.caller, sender.failures + 1), RETRY_SECONDS);
  }

  /** Notes the tool calls in a reply to {@code caller}, or in one event of it. */
  void expectAnswers(@Nullable String reply, Caller caller) {
    Matcher toolCall = TOOL_CALL.matcher(Objects.requireNonNullElse(reply, ""));
    if (reply != null && toolCall.find()) {
      Matcher id = ID.matcher(reply).region(toolCall.end(), reply.length());
      // Every call of a reply is answered in the same request, so the first id is enough.
      if (id.find()) {
        expectAnswerTo(id.group(1), caller);
      }
    }
  }

  void expectAnswerTo(String toolCall, Caller caller) {
    expect(toolCall, new Sender(caller, 0), TOOL_SECONDS);
  }

  /** Returns who was given this tool call, once. */
  @Nullable Caller askerOf(String toolCall) {
    Sender asker = takeAsker(toolCall);
    return asker == null ? null : asker.caller;
  }

  /** Returns whom a request goes on for. A thread's own caller always stands. */
  Sender senderOf(HttpRequest request, Caller ofThread) {
    Sender earlier = null;
    if (!isIdle()) {
      var retry = new Retry(request);
      earlier = isDue(retry) && !ModelEntry.isOnThisThread() ? takeRetry(retry, ofThread) : null;
      Matcher answered = ANSWERED_ID.matcher(Objects.requireNonNullElse(request.body(), ""));
      while (answered.find()) {
        Sender asker = takeAsker(answered.group(1));
        earlier = earlier == null ? asker : earlier;
      }
    }
    if (earlier == null) {
      return new Sender(ofThread, 0);
    }
    return ofThread.context().isEmpty() ? earlier : new Sender(ofThread, earlier.failures);
  }

  private void expect(Object key, Sender sender, long seconds) {
    var due = new Due(sender);
    synchronized (this) {
      expected.computeIfAbsent(key, absent -> new ArrayList<>()).add(due);
    }
    var unused = due.over.completeOnTimeout(true, seconds, SECONDS).thenRun(() -> forget(key, due));
  }

  private synchronized boolean isIdle() {
    return expected.isEmpty();
  }

  private synchronized boolean isDue(Object key) {
    return expected.containsKey(key);
  }

  /**
   * A request that has run out of retries leaves its entry behind. All requests of a model get as
   * many, so the one that has failed least has not. Identical retries can swap callers at no cost.
   */
  private synchronized @Nullable Sender takeRetry(Retry retry, Caller ofThread) {
    return expected.getOrDefault(retry, List.of()).reversed().stream()
        .filter(due -> ofThread.context().isEmpty() || isSameTenant(due, ofThread))
        .min(Comparator.comparingInt(due -> due.sender.failures))
        .map(due -> take(retry, due))
        .orElse(null);
  }

  /**
   * Some servers number their tool calls, and an id that two tenants have been given tells nothing.
   */
  private synchronized @Nullable Sender takeAsker(String id) {
    List<Due> all = expected.get(id);
    if (all == null) {
      return null;
    }
    boolean certain = all.stream().allMatch(due -> isSameTenant(due, all.getLast().sender.caller));
    return certain ? take(id, all.getLast()) : null;
  }

  private static boolean isSameTenant(Due due, Caller caller) {
    return due.sender.caller.tenant().equals(caller.tenant());
  }

  private Sender take(Object key, Due due) {
    forget(key, due);
    due.over.cancel(false);
    return due.sender;
  }

  private synchronized void forget(Object key, Due due) {
    List<Due> all = expected.get(key);
    if (all != null && all.remove(due) && all.isEmpty()) {
      expected.remove(key);
    }
  }
}
