package dev.llmbulkhead.simulator;

import dev.llmbulkhead.simulator.http.LoopbackServer;
import dev.llmbulkhead.simulator.http.Request;
import dev.llmbulkhead.simulator.http.Response;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import java.io.IOException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/**
 * An LLM provider on a loopback port, inside this JVM.
 *
 * <p>Under any path prefix it serves OpenAI's {@code chat/completions} and {@code embeddings} and
 * Anthropic's {@code messages}, plain and streamed, and also {@code models} and {@code
 * count_tokens}, which generate nothing. Offered tools, it calls the first one until the messages
 * hold a tool's result. By default it answers at once and has no limits.
 *
 * {@snippet :
 * try (var provider = SimulatedProvider.start()) {
 *   provider.enqueue(Reply.status(429).header("retry-after", "2"), Reply.normal().heldAfterChunks(3));
 *   // Point a client at provider.openAiBaseUrl(), let it retry, and cancel its stream.
 *   assert provider.awaitCall(2).awaitEnd() == ReceivedCall.Outcome.DISCONNECTED;
 * }
 * }
 */
public final class SimulatedProvider implements AutoCloseable {
  /** A request header that says how many tokens the model produces, within the request's cap. */
  public static final String OUTPUT_TOKENS_HEADER = "simulated-output-tokens";

  /** A request header that replaces the provider's own count of the input. */
  public static final String INPUT_TOKENS_HEADER = "simulated-input-tokens";

  private final Model model;
  private final Traffic traffic;
  private final @Nullable QuotaJudge judge;
  private final Queue<Reply> script = new ConcurrentLinkedQueue<>();
  private volatile Function<ReceivedCall, Reply> unscripted;
  private final LoopbackServer server;

  private SimulatedProvider(Builder builder) {
    model =
        new Model(
            builder.tokenizer,
            builder.outputTokens,
            builder.timeToFirstToken,
            builder.timePerInputToken,
            builder.timePerOutputToken,
            builder.fullSpeedCalls);
    traffic = new Traffic(builder.capacity, builder.tokenCapacity, builder.recordCalls);
    judge = builder.judge;
    long lastGoodCall = builder.failsAfter;
    unscripted = call -> call.id() > lastGoodCall ? Reply.status(500) : Reply.normal();
    server = new LoopbackServer(this::handle);
  }

  /** Starts a provider with the default settings. */
  public static SimulatedProvider start() {
    return builder().start();
  }

  /** Returns a builder with the default settings. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns {@code http://127.0.0.1:port}, the base URL for Anthropic's client. */
  public URI uri() {
    return server.uri();
  }

  /** Returns the base URL for OpenAI's clients, which ends in {@code /v1}. */
  public String openAiBaseUrl() {
    return uri() + "/v1";
  }

  /** Gives these replies to the next calls, one each. */
  public void enqueue(Reply... replies) {
    script.addAll(List.of(replies));
  }

  /** Chooses the reply for every later call that finds none enqueued. */
  public void replyWith(Function<ReceivedCall, Reply> choice) {
    unscripted = choice;
  }

  /** Holds the reply of every later call, until {@link #releaseAll} or its own release. */
  public void holdAll() {
    traffic.holdAll();
  }

  /** Releases every call in progress, and ends {@link #holdAll}. */
  public void releaseAll() {
    traffic.releaseAll();
  }

  /** Returns the calls received so far. */
  public List<ReceivedCall> calls() {
    return traffic.calls();
  }

  /** Waits up to 30 seconds until at least {@code count} calls have arrived, and returns all. */
  public List<ReceivedCall> awaitCalls(int count) throws InterruptedException {
    return traffic.awaitCalls(count);
  }

  /** Waits up to 30 seconds for the {@code nth} call, counted from 1. */
  public ReceivedCall awaitCall(int nth) throws InterruptedException {
    return awaitCalls(nth).get(nth - 1);
  }

  /** Waits up to 30 seconds until no call is in progress. */
  public void awaitIdle() throws InterruptedException {
    traffic.awaitIdle();
  }

  /** Returns the counts so far, all taken at one instant. */
  public ProviderStats stats() {
    return traffic.stats();
  }

  /** Closes the port and every connection. */
  @Override
  public void close() {
    server.close();
  }

  private void handle(Request request, Response response) throws IOException, InterruptedException {
    ReceivedCall call = traffic.receive(request, response);
    Reply scripted = script.poll();
    new Exchange(model, traffic, judge, call, response)
        .answer(scripted != null ? scripted : unscripted.apply(call));
  }

  /** The settings of a provider. */
  public static final class Builder {
    private int capacity = Integer.MAX_VALUE;
    private long tokenCapacity = Long.MAX_VALUE;
    private int fullSpeedCalls = Integer.MAX_VALUE;
    private Duration timeToFirstToken = Duration.ZERO;
    private Duration timePerInputToken = Duration.ZERO;
    private Duration timePerOutputToken = Duration.ZERO;
    private int outputTokens = 20;
    private long failsAfter = Long.MAX_VALUE;
    private ToIntFunction<String> tokenizer = SimpleTokenizer::count;
    private @Nullable QuotaJudge judge;
    private boolean recordCalls = true;

    private Builder() {}

    /** Answers 429 to a call that finds this many in flight. */
    public Builder capacity(int calls) {
      capacity = calls;
      return this;
    }

    /** Answers 429 to a call that would take the tokens in flight past this. */
    public Builder tokenCapacity(long tokens) {
      tokenCapacity = tokens;
      return this;
    }

    /** Slows every call in proportion once more than this many are in flight. */
    public Builder slowsDownAbove(int calls) {
      fullSpeedCalls = calls;
      return this;
    }

    /** Sets the time before any output, whatever the input. */
    public Builder timeToFirstToken(Duration time) {
      timeToFirstToken = time;
      return this;
    }

    /** Sets what each input token adds to the time before any output. */
    public Builder timePerInputToken(Duration time) {
      timePerInputToken = time;
      return this;
    }

    /** Sets the time to produce each output token. */
    public Builder timePerOutputToken(Duration time) {
      timePerOutputToken = time;
      return this;
    }

    /** Sets the length of an answer that nothing else decides. The default is 20. */
    public Builder outputTokens(int tokens) {
      outputTokens = tokens;
      return this;
    }

    /** Counts input with this in place of {@link SimpleTokenizer}. */
    public Builder tokenizer(ToIntFunction<String> tokenizer) {
      this.tokenizer = tokenizer;
      return this;
    }

    /** Enforces a quota, with its rule's headers and error bodies on every endpoint. */
    public Builder quota(QuotaJudge judge) {
      this.judge = judge;
      return this;
    }

    /** Answers 500 to every call after this many, unless it is told otherwise. */
    public Builder failsAfter(long calls) {
      failsAfter = calls;
      return this;
    }

    /** Keeps counts but not the calls themselves, so that a long run needs no more memory. */
    public Builder withoutRecording() {
      recordCalls = false;
      return this;
    }

    /** Starts the provider on a free port. */
    public SimulatedProvider start() {
      return new SimulatedProvider(this);
    }
  }
}
