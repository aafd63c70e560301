package dev.llmbulkhead.spring.models;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static dev.llmbulkhead.spring.models.ModelScenarios.ANSWER;
import static dev.llmbulkhead.spring.models.ModelScenarios.answer;
import static dev.llmbulkhead.spring.models.ModelScenarios.await;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.Bulkheads;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.NullAndEmptySource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.messages.AssistantMessage;
import org.springframework.ai.chat.messages.ToolResponseMessage;
import org.springframework.ai.chat.messages.UserMessage;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.model.anthropic.autoconfigure.AnthropicChatAutoConfiguration;
import org.springframework.ai.model.chat.client.autoconfigure.ChatClientAutoConfiguration;
import org.springframework.ai.model.openai.autoconfigure.OpenAiChatAutoConfiguration;
import org.springframework.ai.model.openai.autoconfigure.OpenAiEmbeddingAutoConfiguration;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.ai.model.tool.autoconfigure.ToolCallingAutoConfiguration;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportSelector;
import org.springframework.core.type.AnnotationMetadata;
import org.springframework.util.ClassUtils;
import reactor.core.Disposable;

/** Two Azure deployments and then Anthropic, from properties alone, on Spring AI 1.1 and 2. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SeveralDeploymentsTest {
  private static final Caller ACME = Caller.ofTenant("acme");

  @AutoClose private final Site east = new Site();
  @AutoClose private final Site west = new Site();
  @AutoClose private final Site claude = new Site();

  /** Where Spring AI's own properties point. */
  @AutoClose private final Site unused = new Site();

  @AutoClose private final ConfigurableApplicationContext context = start();
  private final LlmBulkhead bulkhead = context.getBean(Bulkheads.class).get("chat");
  private final List<Optional<String>> admitted = new CopyOnWriteArrayList<>();
  private Registration listening;

  @Configuration(proxyBeanMethods = false)
  @ImportAutoConfiguration({
    LlmBulkheadAutoConfiguration.class,
    OpenAiChatAutoConfiguration.class,
    OpenAiEmbeddingAutoConfiguration.class,
    AnthropicChatAutoConfiguration.class,
    ToolCallingAutoConfiguration.class,
    ChatClientAutoConfiguration.class
  })
  @Import(Retries.class)
  static class Application {}

  /** Only the models of Spring AI 1.1 need these. */
  static class Retries implements ImportSelector {
    @Override
    public String[] selectImports(AnnotationMetadata importer) {
      return Stream.of("org.springframework.ai.retry.autoconfigure.SpringAiRetryAutoConfiguration")
          .filter(name -> ClassUtils.isPresent(name, null))
          .toArray(String[]::new);
    }
  }

  /** A provider, and the calls that it has had in this test. */
  private static final class Site implements AutoCloseable {
    final SimulatedProvider provider = SimulatedProvider.builder().outputTokens(5).start();
    int earlier;

    List<ReceivedCall> calls() {
      return provider.calls().stream().skip(earlier).toList();
    }

    void fail(int status) {
      provider.replyWith(_ -> Reply.status(status));
    }

    void reset() {
      earlier = provider.calls().size();
      provider.replyWith(_ -> Reply.normal());
    }

    @Override
    public void close() {
      provider.close();
    }
  }

  private ConfigurableApplicationContext start() {
    String properties =
        """
        spring.main.banner-mode=off
        spring.main.web-application-type=none
        spring.ai.openai.base-url=%4$s
        spring.ai.openai.api-key=own-secret
        spring.ai.openai.chat.options.model=gpt-4o
        spring.ai.openai.chat.options.temperature=1.5
        spring.ai.openai.chat.options.seed=42
        spring.ai.anthropic.base-url=%4$s
        spring.ai.anthropic.api-key=own-secret
        chat.models=gpt-4o
        chat.max-concurrent=1
        chat.fair-queue=5
        chat.deployments.east.provider=azure
        chat.deployments.east.endpoint=%1$s
        chat.deployments.east.api-key=east-secret
        chat.deployments.east.deployment-name=prod-east
        chat.deployments.west.provider=azure
        chat.deployments.west.endpoint=%2$s
        chat.deployments.west.api-key=west-secret
        chat.deployments.west.model=gpt-4o
        chat.deployments.west.tier=1
        chat.deployments.claude.provider=anthropic
        chat.deployments.claude.endpoint=%3$s
        chat.deployments.claude.api-key=claude-secret
        chat.deployments.claude.model=claude-test
        chat.deployments.claude.tier=2
        vectors.models=text-embedding-*
        vectors.max-concurrent=1
        vectors.deployments.east.provider=openai
        vectors.deployments.east.endpoint=%1$s/v1
        vectors.deployments.east.api-key=east-secret
        vectors.deployments.west.provider=azure
        vectors.deployments.west.endpoint=%2$s
        vectors.deployments.west.api-key=west-secret
        vectors.deployments.west.deployment-name=vectors-west
        vectors.deployments.west.tier=1
        """
            .formatted(
                Stream.of(east, west, claude, unused).map(it -> it.provider.uri()).toArray());
    return SpringApplication.run(Application.class, asArguments(properties));
  }

  /** Takes each line that is not Spring's as a bulkhead's property. */
  static String[] asArguments(String properties) {
    return properties
        .lines()
        .map(line -> (line.startsWith("spring.") ? "--" : "--llm-bulkhead.bulkheads.") + line)
        .toArray(String[]::new);
  }

  /** A deployment that is added anew has forgotten its failures. */
  @BeforeEach
  void startAfresh() {
    Stream.of(east, west, claude).forEach(Site::reset);
    bulkhead
        .limits()
        .deployments()
        .forEach(
            (name, deployment) -> {
              bulkhead.applyLimits(bulkhead.limits().nextRevision().withoutDeployment(name));
              bulkhead.applyLimits(
                  bulkhead.limits().nextRevision().withDeployment(name, deployment));
            });
    setSlots(1);
    admitted.clear();
    listening =
        bulkhead.subscribe(
            event -> {
              if (event instanceof BulkheadEvent.Admitted it) {
                admitted.add(it.call().tenant());
              }
            });
  }

  @AfterEach
  void nothingIsLeftAndEachKeyWentToItsOwnHost() {
    awaitIdle();
    listening.close();
    assertThat(unused.calls()).isEmpty();
    assertOnlyKey(east, "east-secret");
    assertOnlyKey(west, "west-secret");
    assertOnlyKey(claude, "claude-secret");
  }

  private static void assertOnlyKey(Site site, String key) {
    for (ReceivedCall call : site.calls()) {
      String all = call.target() + " " + call.headers() + call.body();
      assertThat(all).contains(key);
      assertThat(all.replace(key, "")).doesNotContain("secret");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallGoesToThePreferredDeploymentWithItsOwnOptions(boolean streamed) {
    assertThat(answer(prompt(), streamed)).isEqualTo(ANSWER);

    assertThat(callsBySite()).containsExactly(1, 0, 0);
    assertThat(east.calls().getFirst().body()).contains("prod-east", "seed", "1.5");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void failuresMoveItToTheOtherProviderWithoutThoseOptions(boolean streamed) {
    east.fail(429);
    west.fail(500);

    assertThat(answer(prompt(), streamed)).isEqualTo(ANSWER);

    assertThat(callsBySite()).containsExactly(1, 1, 1);
    assertThat(claude.calls().getFirst().body())
        .contains("claude-test")
        .doesNotContain("gpt", "seed", "1.5");
    awaitIdle();
    assertThat(admitted).containsExactly(ACME.tenant());
    assertThat(bulkhead.stats().deployments().values()).allMatch(each -> each.started() == 1);
  }

  @Test
  void whatACallSetsReachesTheOtherProviderButForItsModel() {
    east.fail(401);
    west.provider.replyWith(_ -> Reply.dropped());
    ChatOptions options =
        ToolCallingChatOptions.builder().model("gpt-4o").temperature(0.25).maxTokens(77).build();

    context.getBean(ChatModel.class).call(new Prompt("Hello", options));

    assertThat(claude.calls().getFirst().body()).contains("0.25", "77").doesNotContain("gpt");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallersMistakeStaysAndTheLastFailureIsTheCallers(boolean streamed) {
    east.fail(400);
    assertThatThrownBy(() -> answer(prompt(), streamed)).hasMessageContaining("400");
    assertThat(callsBySite()).containsExactly(1, 0, 0);

    east.fail(503);
    west.fail(503);
    claude.fail(401);
    assertThatThrownBy(() -> answer(prompt(), streamed)).hasMessageContaining("401");
    assertThat(callsBySite()).containsExactly(2, 1, 1);
  }

  /** Gemini gives a tool call an empty id, and Ollama none. */
  @ParameterizedTest
  @NullAndEmptySource
  void aToolLoopThatBeganWithoutIdsGetsMatchingOnes(String id) {
    var calls =
        List.of(
            new AssistantMessage.ToolCall(id, "function", "count", "{}"),
            new AssistantMessage.ToolCall(id, "function", "weigh", "{}"));
    var results =
        List.of(
            new ToolResponseMessage.ToolResponse(id, "count", "7"),
            new ToolResponseMessage.ToolResponse(id, "weigh", "9"));

    context
        .getBean(ChatModel.class)
        .call(
            new UserMessage("Hello"),
            AssistantMessage.builder().content("").toolCalls(calls).build(),
            ToolResponseMessage.builder().responses(results).build());

    assertThat(east.calls().getFirst().body())
        .containsSubsequence("call00001", "call00002", "call00001", "call00002");
  }

  /** Counts how often it is run. */
  public static final class Stock {
    final AtomicInteger runs = new AtomicInteger();

    @Tool(description = "Counts what is in stock")
    public String count() {
      return "{\"count\": " + runs.incrementAndGet() + "}";
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theOtherProviderGetsTheToolsAndEveryRoundKeepsItsTenant(boolean streamed) {
    east.fail(500);
    west.fail(500);
    var stock = new Stock();

    assertThat(answer(prompt().tools(stock), streamed)).isEqualTo(ANSWER);

    assertThat(stock.runs).hasValue(1);
    assertThat(claude.calls()).hasSize(2);
    awaitIdle();
    assertThat(admitted).containsExactly(ACME.tenant(), ACME.tenant());
  }

  /** Spring AI 1.1 runs tools inside the model, so there the call fails, and in 2 it goes on. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFailureAfterAToolNeverRunsItAgain(boolean streamed) {
    east.provider.enqueue(Reply.normal());
    east.fail(401);
    west.fail(401);
    var stock = new Stock();

    Throwable failure = catchThrowable(() -> answer(prompt().tools(stock), streamed));

    assertThat(stock.runs).hasValue(1);
    assertThat(callsBySite()).containsExactly(2, 1, failure == null ? 1 : 0);
  }

  @Test
  void aStreamThatHasBegunStays() {
    east.provider.enqueue(Reply.normal().droppedAfterChunks(3));

    assertThatThrownBy(() -> answer(prompt(), true)).isNotInstanceOf(CancellationException.class);

    assertThat(callsBySite()).containsExactly(1, 0, 0);
  }

  @Test
  void aStreamThatIsDisposedLeavesTheQueueOrHangsUpWhereverItHasMoved() {
    setSlots(0);
    Disposable waiting = prompt().stream().content().subscribe();
    await(() -> bulkhead.stats().pending() == 1);
    waiting.dispose();
    awaitIdle();

    setSlots(1);
    east.fail(500);
    west.fail(500);
    claude.provider.enqueue(Reply.normal().heldAfterChunks(2));
    assertThat(prompt().stream().content().blockFirst()).isNotEmpty();

    awaitIdle();
    assertThat(callsBySite()).containsExactly(1, 1, 1);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aRefusalIsThrownBare(boolean streamed) {
    setSlots(0);
    var impatient = prompt().advisors(caller(ACME.withTimeout(Duration.ofMillis(1))));

    assertThatThrownBy(() -> answer(impatient, streamed))
        .isInstanceOf(BulkheadRejectedException.class);
  }

  @Test
  void embeddingsMoveBetweenDeploymentsOfOneApi() {
    east.fail(500);

    assertThat(context.getBean(EmbeddingModel.class).embed("ships")).isNotEmpty();

    assertThat(callsBySite()).containsExactly(1, 1, 0);
    assertThat(west.calls().getFirst().body()).contains("vectors-west");
  }

  private ChatClient.ChatClientRequestSpec prompt() {
    return context.getBean(ChatClient.Builder.class).build().prompt("Hello").advisors(caller(ACME));
  }

  private List<Integer> callsBySite() {
    return Stream.of(east, west, claude).map(site -> site.calls().size()).toList();
  }

  private void setSlots(int slots) {
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(slots));
  }

  private void awaitIdle() {
    await(() -> bulkhead.stats().inFlight() + bulkhead.stats().pending() == 0);
  }
}
