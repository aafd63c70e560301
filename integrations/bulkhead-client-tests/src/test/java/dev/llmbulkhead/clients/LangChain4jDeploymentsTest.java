package dev.llmbulkhead.clients;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.langchain4j.agent.tool.Tool;
import dev.langchain4j.data.message.UserMessage;
import dev.langchain4j.model.anthropic.AnthropicChatModel;
import dev.langchain4j.model.anthropic.AnthropicStreamingChatModel;
import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.request.ChatRequest;
import dev.langchain4j.model.chat.response.ChatModelStreamingEvent;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.PartialResponse;
import dev.langchain4j.model.chat.response.PartialResponseContext;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.model.openai.OpenAiChatRequestParameters;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.langchain4j.service.AiServices;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Flow;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** One model of LangChain4j in front of OpenAI's, which is preferred, and Anthropic's. */
class LangChain4jDeploymentsTest {
  private static final String ANSWER = "So the ship keeps every";
  private static final Caller ACME = Caller.ofTenant("acme");
  private static final ChatRequest REQUEST =
      ChatRequest.builder()
          .messages(UserMessage.from("Hello"))
          .parameters(
              OpenAiChatRequestParameters.builder()
                  .modelName("gpt-4o-mini")
                  .seed(42)
                  .temperature(0.25)
                  .build())
          .build();

  enum Way {
    BLOCKING,
    FUTURE,
    HANDLER,
    PUBLISHER
  }

  @AutoClose private final SimulatedProvider openAi = provider();
  @AutoClose private final SimulatedProvider anthropic = provider();
  private final List<BulkheadEvent> events = new CopyOnWriteArrayList<>();
  private final Map<String, ChatModel> models = new HashMap<>();
  private final Map<String, StreamingChatModel> streamingModels = new HashMap<>();
  private final BulkheadBuilder builder = LlmBulkhead.builder("gpt-4o", 1).fairQueue(5);
  private LlmBulkhead bulkhead;

  private static SimulatedProvider provider() {
    return SimulatedProvider.builder().outputTokens(5).start();
  }

  /** Each deployment is preferred to those after it. The one named claude is Anthropic's. */
  private void deploy(int retries, String... names) {
    for (int tier = 0; tier < names.length; tier++) {
      Quota quota = Quota.settled().tokensPerDay(1_000_000);
      builder.deployment(names[tier], Deployment.of(quota).withTier(tier, Duration.ZERO));
    }
    bulkhead = builder.build();
    bulkhead.subscribe(events::add);
    for (String name : names) {
      if (name.equals("claude")) {
        addAnthropic(name, retries);
      } else {
        addOpenAi(name, retries);
      }
    }
  }

  private void addOpenAi(String name, int retries) {
    var http = BulkheadLangChain4j.httpClientBuilder(bulkhead);
    String url = openAi.openAiBaseUrl();
    models.put(
        name,
        OpenAiChatModel.builder()
            .httpClientBuilder(http)
            .baseUrl(url)
            .apiKey("openai-key")
            .modelName("gpt-4o")
            .maxRetries(retries)
            .build());
    streamingModels.put(
        name,
        OpenAiStreamingChatModel.builder()
            .httpClientBuilder(http)
            .baseUrl(url)
            .apiKey("openai-key")
            .modelName("gpt-4o")
            .build());
  }

  private void addAnthropic(String name, int retries) {
    var http = BulkheadLangChain4j.httpClientBuilder(bulkhead);
    String url = anthropic.uri() + "/v1/";
    models.put(
        name,
        AnthropicChatModel.builder()
            .httpClientBuilder(http)
            .baseUrl(url)
            .apiKey("anthropic-key")
            .modelName("claude-sonnet-4-5")
            .maxRetries(retries)
            .build());
    streamingModels.put(
        name,
        AnthropicStreamingChatModel.builder()
            .httpClientBuilder(http)
            .baseUrl(url)
            .apiKey("anthropic-key")
            .modelName("claude-sonnet-4-5")
            .build());
  }

  @AfterEach
  void nothingIsLeft() {
    awaitIdle();
    assertThat(bulkhead.stats().deployments().values()).allMatch(each -> each.inFlight() == 0);
  }

  /** Giving up the future of a publisher cancels its subscription. */
  private CompletableFuture<String> ask(Way way) {
    ChatModel chat = BulkheadLangChain4j.chatModel(bulkhead, models);
    StreamingChatModel streaming =
        BulkheadLangChain4j.streamingChatModel(bulkhead, streamingModels);
    var text = new Text();
    Runnable start =
        switch (way) {
          case BLOCKING -> () -> text.all.complete(chat.chat(REQUEST).aiMessage().text());
          case FUTURE ->
              () -> text.all = chat.chatAsync(REQUEST).thenApply(it -> it.aiMessage().text());
          case HANDLER -> () -> streaming.chat(REQUEST, text);
          case PUBLISHER -> () -> streaming.chat(REQUEST).subscribe(text);
        };
    try {
      ACME.run(start);
    } catch (RuntimeException e) {
      text.onError(e);
    }
    return text.all;
  }

  @ParameterizedTest
  @EnumSource
  void aFailedCallMovesAtOnceAndTakesNothingOfItsProviderAlong(Way way) throws Exception {
    deploy(2, "gpt", "claude");
    openAi.replyWith(_ -> Reply.status(500));

    assertThat(ask(way).get(30, SECONDS)).isEqualTo(ANSWER);

    awaitIdle();
    assertThat(openAi.calls()).hasSize(1);
    assertThat(openAi.calls().getFirst().body()).contains("\"gpt-4o\"", "seed");
    ReceivedCall moved = anthropic.calls().getFirst();
    assertThat(moved.body()).contains("claude-sonnet-4-5", "0.25").doesNotContain("gpt", "seed");
    assertThat(moved.headers().toString()).contains("anthropic-key").doesNotContain("openai-key");
    assertThat(tenantsAdmitted()).containsExactly(ACME.tenant());
    assertThat(spent("gpt")).isZero();
    assertThat(spent("claude")).isEqualTo(moved.inputTokens() + moved.outputTokens());
  }

  @Test
  void theRetryAfterATimeoutGoesElsewhere() throws Exception {
    deploy(2, "gpt", "claude");
    models.put(
        "gpt",
        OpenAiChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
            .baseUrl(openAi.openAiBaseUrl())
            .timeout(Duration.ofMillis(100))
            .build());
    openAi.holdAll();

    assertThat(ask(Way.BLOCKING).get()).isEqualTo(ANSWER);
    assertThat(bulkhead.stats().deployments().get("gpt").started()).isOne();
  }

  @Test
  void everyFailureOfADeploymentMovesACall() throws Exception {
    deploy(2, "first", "second", "third", "claude");
    openAi.enqueue(Reply.status(401), Reply.status(429), Reply.dropped());

    assertThat(ask(Way.BLOCKING).get()).isEqualTo(ANSWER);
    assertThat(List.of(openAi.calls().size(), anthropic.calls().size())).containsExactly(3, 1);
  }

  @ParameterizedTest
  @EnumSource
  void aCallersMistakeStays(Way way) {
    deploy(2, "gpt", "claude");
    openAi.enqueue(Reply.status(400).body("your mistake"));

    assertThatThrownBy(() -> ask(way).get(30, SECONDS)).hasMessageContaining("your mistake");
    assertThat(anthropic.calls()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource
  void whenNoneIsLeftTheCallerGetsTheLastFailure(Way way) {
    deploy(0, "gpt", "claude");
    openAi.enqueue(Reply.status(500).body("first failure"));
    anthropic.enqueue(Reply.status(500).body("last failure"));

    assertThatThrownBy(() -> ask(way).get(30, SECONDS)).hasMessageContaining("last failure");
  }

  @Test
  void aCallIsSentToFourDeploymentsAtMost() {
    deploy(0, "a", "b", "c", "d", "e", "f");
    openAi.replyWith(_ -> Reply.status(500).body("down"));

    assertThatThrownBy(() -> ask(Way.BLOCKING).get()).hasMessageContaining("down");
    assertThat(openAi.calls()).hasSize(4);
  }

  @ParameterizedTest
  @EnumSource(names = {"HANDLER", "PUBLISHER"})
  void aStreamThatHasBegunStays(Way way) throws Exception {
    deploy(0, "gpt", "claude");
    openAi.enqueue(Reply.normal().droppedAfterChunks(2));

    assertThat(ask(way).handle((_, failure) -> failure).get(30, SECONDS)).isNotNull();
    assertThat(anthropic.calls()).isEmpty();
  }

  @ParameterizedTest
  @EnumSource(names = {"FUTURE", "PUBLISHER"})
  void aCancelWithdrawsACallOrHangsUpWhereverItHasMoved(Way way) throws Exception {
    deploy(0, "gpt", "claude");
    try (Permit _ = bulkhead.acquire(LlmRequest.builder().user("Hi").build()).orElseThrow()) {
      CompletableFuture<String> waiting = ask(way);
      await(() -> bulkhead.stats().pending() == 1);
      waiting.cancel(true);
      await(() -> bulkhead.stats().pending() == 0);
    }
    openAi.enqueue(Reply.status(503));
    anthropic.enqueue(
        way == Way.FUTURE ? Reply.normal().held() : Reply.normal().heldAfterChunks(2));

    CompletableFuture<String> running = ask(way);
    anthropic.awaitCalls(1);
    running.cancel(true);

    awaitIdle();
    assertThat(openAi.calls()).hasSize(1);
  }

  @ParameterizedTest
  @EnumSource
  void aRefusalIsFoundAndNothingIsSent(Way way) throws Exception {
    deploy(2, "gpt", "claude");
    bulkhead.close();

    Throwable failure = ask(way).handle((_, thrown) -> thrown).get(30, SECONDS);

    assertThat(Refusals.find(failure).map(Rejection::reason)).contains(RejectReason.SHUTDOWN);
  }

  @Test
  void aHandlerCancelsAStreamThatHasMoved() throws Exception {
    deploy(0, "gpt", "claude");
    openAi.enqueue(Reply.status(500));
    anthropic.enqueue(Reply.normal().heldAfterChunks(2));
    var handler =
        new Text() {
          @Override
          public void onPartialResponse(PartialResponse piece, PartialResponseContext context) {
            context.streamingHandle().cancel();
          }
        };

    BulkheadLangChain4j.streamingChatModel(bulkhead, streamingModels).chat(REQUEST, handler);

    anthropic.awaitCalls(1);
    awaitIdle();
    assertThat(openAi.calls()).hasSize(1);
  }

  interface Clerk {
    CompletableFuture<String> ask(String question);
  }

  static final class Stock {
    int counted;

    @Tool("Counts what is in stock")
    String count() {
      counted++;
      return "7";
    }
  }

  @Test
  void aLaterRoundKeepsItsTenantAndMovesWithoutRunningTheToolAgain() throws Exception {
    deploy(0, "gpt", "claude");
    openAi.enqueue(Reply.normal(), Reply.status(500));
    var stock = new Stock();
    ChatModel chat = BulkheadLangChain4j.chatModel(bulkhead, models);
    Clerk clerk = AiServices.builder(Clerk.class).chatModel(chat).tools(stock).build();

    assertThat(ACME.call(() -> clerk.ask("How many?")).get(30, SECONDS)).isEqualTo(ANSWER);

    awaitIdle();
    assertThat(stock.counted).isOne();
    assertThat(anthropic.calls()).hasSize(1);
    assertThat(tenantsAdmitted()).containsExactly(ACME.tenant(), ACME.tenant());
  }

  @Test
  void aModelMustBeForADeployment() {
    deploy(0, "gpt");

    assertThatThrownBy(
            () -> BulkheadLangChain4j.chatModel(bulkhead, Map.of("gtp", models.get("gpt"))))
        .hasMessageContainingAll("[gtp]", "[gpt]");
  }

  private long spent(String deployment) {
    var level = bulkhead.stats().deployments().get(deployment).quota().levels().getFirst();
    return level.rate().amount() - level.available();
  }

  private List<Optional<String>> tenantsAdmitted() {
    return events.stream()
        .filter(BulkheadEvent.Admitted.class::isInstance)
        .map(event -> ((BulkheadEvent.Admitted) event).call().tenant())
        .toList();
  }

  private void awaitIdle() {
    await(() -> bulkhead.stats().inFlight() + bulkhead.stats().pending() == 0);
  }

  private static void await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("the time left to wait").isPositive();
      LockSupport.parkNanos(1_000_000);
    }
  }

  /** Gathers a stream's pieces, so that any that came twice would show. */
  private static class Text
      implements StreamingChatResponseHandler, Flow.Subscriber<ChatModelStreamingEvent> {
    CompletableFuture<String> all = new CompletableFuture<>();
    private final StringBuilder pieces = new StringBuilder();
    private Flow.Subscription subscription;

    @Override
    public void onSubscribe(Flow.Subscription given) {
      subscription = given;
      var _ = all.whenComplete((_, _) -> given.cancel());
      given.request(1);
    }

    @Override
    public void onNext(ChatModelStreamingEvent event) {
      if (event instanceof PartialResponse piece) {
        pieces.append(piece.text());
      }
      subscription.request(1);
    }

    @Override
    public void onPartialResponse(String piece) {
      pieces.append(piece);
    }

    @Override
    public void onCompleteResponse(ChatResponse reply) {
      onComplete();
    }

    @Override
    public void onComplete() {
      all.complete(pieces.toString());
    }

    @Override
    public void onError(Throwable failure) {
      all.completeExceptionally(failure);
    }
  }
}
