package dev.llmbulkhead.simulator;

import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.http.Request;
import dev.llmbulkhead.simulator.http.Response;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The provider's books: the calls that it has seen, and the load that they put on it. */
final class Traffic {
  private final int maxCalls;
  private final long maxTokens;
  private final boolean recording;

  // Guarded by this.
  private final List<ReceivedCall> recorded = new ArrayList<>();
  private final Set<ReceivedCall> open = new HashSet<>();
  private final Map<ReceivedCall, Long> tokensByCall = new HashMap<>();
  private final Map<Outcome, Long> outcomes = new EnumMap<>(Outcome.class);
  private boolean holding;
  private long received;
  private long throttled;
  private int peakInFlight;
  private long tokensInFlight;
  private long peakTokensInFlight;
  private long inputTokens;
  private long outputTokens;

  Traffic(int maxCalls, long maxTokens, boolean recording) {
    this.maxCalls = maxCalls;
    this.maxTokens = maxTokens;
    this.recording = recording;
  }

  synchronized ReceivedCall receive(Request request, Response response) {
    var call = new ReceivedCall(++received, request, response);
    if (holding) {
      call.holdAt(Reply.BEFORE_HEADERS);
    }
    open.add(call);
    return call;
  }

  /** Shows a call to tests. This comes after its admission, so that they see its load too. */
  synchronized void record(ReceivedCall call) {
    if (recording) {
      recorded.add(call);
      notifyAll();
    }
  }

  synchronized boolean hasRoomFor(long tokens) {
    return inFlight() < maxCalls && tokens <= maxTokens - tokensInFlight;
  }

  synchronized void start(ReceivedCall call, long tokens) {
    tokensByCall.put(call, tokens);
    tokensInFlight += tokens;
    peakInFlight = Math.max(peakInFlight, inFlight());
    peakTokensInFlight = Math.max(peakTokensInFlight, tokensInFlight);
  }

  /** Ends a call, unless it has already ended. */
  synchronized void end(ReceivedCall call, Outcome outcome, int status) {
    if (!open.remove(call)) {
      return;
    }
    tokensInFlight -= tokensByCall.getOrDefault(call, 0L);
    tokensByCall.remove(call);
    outcomes.merge(outcome, 1L, Long::sum);
    throttled += status == 429 ? 1 : 0;
    inputTokens += call.inputTokens();
    outputTokens += call.outputTokens();
    call.end(outcome);
    notifyAll();
  }

  synchronized void holdAll() {
    holding = true;
  }

  synchronized void releaseAll() {
    holding = false;
    open.forEach(ReceivedCall::release);
  }

  synchronized int inFlight() {
    return tokensByCall.size();
  }

  synchronized List<ReceivedCall> awaitCalls(int count) throws InterruptedException {
    ReceivedCall.await(this, () -> recorded.size() >= count, count + " calls to arrive");
    return calls();
  }

  synchronized void awaitIdle() throws InterruptedException {
    ReceivedCall.await(this, open::isEmpty, "every call to end");
  }

  synchronized List<ReceivedCall> calls() {
    return List.copyOf(recorded);
  }

  synchronized ProviderStats stats() {
    return new ProviderStats(
        received,
        outcomes.getOrDefault(Outcome.SERVED, 0L),
        outcomes.getOrDefault(Outcome.REFUSED, 0L),
        throttled,
        outcomes.getOrDefault(Outcome.DROPPED, 0L),
        outcomes.getOrDefault(Outcome.DISCONNECTED, 0L),
        inFlight(),
        peakInFlight,
        tokensInFlight,
        peakTokensInFlight,
        inputTokens,
        outputTokens);
  }
}
