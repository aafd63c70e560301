package dev.llmbulkhead.spring.models;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static dev.llmbulkhead.spring.models.ModelScenarios.ANSWER;
import static dev.llmbulkhead.spring.models.ModelScenarios.answer;
import static dev.llmbulkhead.spring.models.ModelScenarios.await;
import static org.assertj.core.api.Assertions.assertThat;

import brave.Tracing;
import brave.handler.MutableSpan;
import brave.handler.SpanHandler;
import brave.propagation.TraceContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.BulkheadAdvisor;
import dev.llmbulkhead.spring.Bulkheads;
import io.micrometer.observation.Observation;
import io.micrometer.observation.ObservationRegistry;
import io.micrometer.tracing.brave.bridge.BraveBaggageManager;
import io.micrometer.tracing.brave.bridge.BraveCurrentTraceContext;
import io.micrometer.tracing.brave.bridge.BraveTracer;
import io.micrometer.tracing.handler.DefaultTracingObservationHandler;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.Prompt;
import org.springframework.ai.model.tool.ToolCallingChatOptions;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.support.GenericApplicationContext;

/** Where waits stand in the traces that a real tracer records, on Spring AI 1.1 and 2. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class TracingTest {
  private final List<MutableSpan> spans = new CopyOnWriteArrayList<>();
  private final ObservationRegistry registry = ObservationRegistry.create();

  @AutoClose private final Tracing tracing = trace();

  @AutoClose
  private final SimulatedProvider provider = SimulatedProvider.builder().outputTokens(5).start();

  @AutoClose private final OllamaServer ollama = new OllamaServer();
  @AutoClose private final ConfigurableApplicationContext context = start();
  private final LlmBulkhead bulkhead = context.getBean(Bulkheads.class).get("all");

  private Tracing trace() {
    var recorder =
        new SpanHandler() {
          @Override
          public boolean end(TraceContext context, MutableSpan span, Cause cause) {
            return spans.add(span);
          }
        };
    return Tracing.newBuilder().addSpanHandler(recorder).build();
  }

  private ConfigurableApplicationContext start() {
    var current = new BraveCurrentTraceContext(tracing.currentTraceContext());
    var tracer = new BraveTracer(tracing.tracer(), current, new BraveBaggageManager());
    registry.observationConfig().observationHandler(new DefaultTracingObservationHandler(tracer));
    String properties =
        """
        spring.main.banner-mode=off
        spring.main.web-application-type=none
        spring.ai.openai.base-url=%1$s
        spring.ai.openai.api-key=own-secret
        spring.ai.openai.chat.options.model=gpt-4o
        spring.ai.anthropic.base-url=%1$s
        spring.ai.anthropic.api-key=own-secret
        all.max-concurrent=1
        all.fair-queue=5
        all.classes.paid.weight=1
        spread.models=spread
        spread.max-concurrent=1
        spread.deployments.east.provider=azure
        spread.deployments.east.endpoint=%1$s
        spread.deployments.east.model=gpt-4o
        spread.deployments.claude.provider=anthropic
        spread.deployments.claude.endpoint=%1$s
        spread.deployments.claude.model=claude-test
        spread.deployments.claude.tier=1
        """
            .formatted(provider.uri());
    var boot = new SpringApplication(SeveralDeploymentsTest.Application.class);
    boot.addInitializers(
        (GenericApplicationContext beans) -> {
          beans.registerBean(ObservationRegistry.class, () -> registry);
          beans.registerBean(
              "ollamaChatModel", ChatModel.class, () -> HandBuilt.ollama(ollama.url(), registry));
          beans.registerBean(
              "geminiChatModel",
              ChatModel.class,
              () -> HandBuilt.gemini(provider.uri().toString(), registry));
        });
    return boot.run(SeveralDeploymentsTest.asArguments(properties));
  }

  @BeforeEach
  void forgetSpans() {
    spans.clear();
  }

  Stream<Arguments> modelsAndStreaming() {
    return Stream.of("openAi", "anthropic", "ollama", "gemini")
        .flatMap(name -> Stream.of(Arguments.of(name, false), Arguments.of(name, true)));
  }

  @ParameterizedTest
  @MethodSource("modelsAndStreaming")
  void aWaitIsAChildOfTheModelsOwnSpan(String model, boolean streamed) {
    setSlots(0);
    var answer =
        CompletableFuture.supplyAsync(
            () -> inRequest(() -> answer(prompt(model), streamed)), Thread::startVirtualThread);
    await(() -> bulkhead.stats().pending() == 1);
    assertThat(waits("all")).isEmpty();

    setSlots(1);

    assertThat(answer.join()).isEqualTo(ANSWER);
    assertThat(waits("all")).hasSize(1);
    MutableSpan wait = waits("all").getFirst();
    assertThat(wait.tags()).containsEntry("outcome", "admitted").containsEntry("class", "paid");
    assertThat(wait.toString()).doesNotContain("acme", "Hello", "secret");
    assertThat(modelSpanAbove(wait).traceId()).isEqualTo(wait.traceId());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void eachRoundOfAToolLoopWaitsUnderItsOwnSpan(boolean streamed) {
    inRequest(() -> answer(prompt("openAi").tools(new ModelScenarios.Stock()), streamed));

    assertThat(waits("all").stream().map(wait -> modelSpanAbove(wait).id()))
        .hasSize(2)
        .doesNotHaveDuplicates();
  }

  @Test
  void aStreamWithoutAChatClientHasItsParentToo() {
    inRequest(() -> context.getBean("openAiChatModel", ChatModel.class).stream("Hi").blockLast());

    assertThat(modelSpanAbove(waits("all").getFirst()).name()).contains("gpt-4o");
  }

  /** The first wait comes before any model is chosen. */
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aCallThatMovesShowsEachDeploymentInOneTrace(boolean streamed) {
    provider.enqueue(Reply.status(500));
    var prompt = new Prompt("Hello", ToolCallingChatOptions.builder().model("spread").build());

    inRequest(() -> answer(prompt("llmBulkhead", prompt), streamed));

    List<MutableSpan> waits = waits("spread");
    assertThat(waits).map(wait -> wait.tag("deployment")).containsExactly("east", "claude");
    assertThat(parentOf(waits.getFirst()).tags()).containsKey("spring.ai.kind");
    assertThat(modelSpanAbove(waits.getLast()).traceId()).isEqualTo(waits.getFirst().traceId());
  }

  /** The span of a web request is current all the while, and must not take the model's place. */
  private <T> T inRequest(Supplier<T> work) {
    return Observation.createNotStarted("request", registry).observe(work);
  }

  private List<MutableSpan> waits(String name) {
    return spans.stream().filter(span -> span.name().equals("wait " + name)).toList();
  }

  /** An HTTP client that is observed itself has its span in between. */
  private MutableSpan modelSpanAbove(MutableSpan wait) {
    MutableSpan parent = parentOf(wait);
    parent = parent.name().matches("(?i)(http )?post") ? parentOf(parent) : parent;
    assertThat(parent.tags()).containsEntry("gen_ai.operation.name", "chat");
    return parent;
  }

  private MutableSpan parentOf(MutableSpan child) {
    assertThat(child.parentId()).isNotNull();
    await(() -> spans.stream().anyMatch(span -> span.id().equals(child.parentId())));
    return spans.stream().filter(span -> span.id().equals(child.parentId())).findAny().get();
  }

  private ChatClient.ChatClientRequestSpec prompt(String model) {
    return prompt(model, new Prompt("Hello"));
  }

  private ChatClient.ChatClientRequestSpec prompt(String model, Prompt prompt) {
    return ChatClient.create(context.getBean(model + "ChatModel", ChatModel.class), registry)
        .prompt(prompt)
        .advisors(context.getBean(BulkheadAdvisor.class))
        .advisors(caller(Caller.ofTenant("acme")));
  }

  private void setSlots(int slots) {
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(slots));
  }
}
