package dev.llmbulkhead.spring.models;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.spring.BulkheadAdvisor;
import dev.llmbulkhead.spring.Bulkheads;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.MessageChatMemoryAdvisor;
import org.springframework.ai.chat.memory.ChatMemory;
import org.springframework.ai.chat.memory.MessageWindowChatMemory;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.tool.annotation.Tool;
import org.springframework.context.ApplicationContext;
import reactor.core.Disposable;
import reactor.core.scheduler.Schedulers;

/**
 * What holds for every chat model of an application. It compiles against Spring AI 1.1 and 2, and
 * {@code bulkhead-spring-boot-3-tests} plays it too.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ModelScenarios {
  static final List<String> BULKHEAD =
      List.of(
          "--spring.main.banner-mode=off",
          "--llm-bulkhead.bulkheads.all.max-concurrent=1",
          "--llm-bulkhead.bulkheads.all.token-budget=900k",
          "--llm-bulkhead.bulkheads.all.fair-queue=9");
  static final String ANSWER = "So the ship keeps every";
  private static final Caller ACME = Caller.ofTenant("acme");

  private final List<BulkheadEvent> events = new CopyOnWriteArrayList<>();
  private Registration listening;

  /** A tool, which the providers call once if it is offered. */
  public static final class Stock {
    @Tool(description = "Counts what is in stock")
    public String count() {
      return "{\"count\": 7}";
    }
  }

  abstract ApplicationContext context();

  /** Returns the names of the beans to try. */
  abstract Stream<String> models();

  Stream<Arguments> modelsAndStreaming() {
    return models().flatMap(name -> Stream.of(Arguments.of(name, false), Arguments.of(name, true)));
  }

  LlmBulkhead bulkhead() {
    return context().getBean(Bulkheads.class).get("all");
  }

  @BeforeEach
  void listen() {
    events.clear();
    listening = bulkhead().subscribe(events::add);
  }

  @AfterEach
  void nothingIsLeft() {
    awaitIdle();
    listening.close();
    setSlots(1);
  }

  @ParameterizedTest
  @MethodSource("modelsAndStreaming")
  void everyRoundIsAdmittedAsItsCallerAndSettledAtItsUsage(String model, boolean streamed) {
    // This advisor moves a stream to another thread before its first round.
    var memory =
        MessageChatMemoryAdvisor.builder(MessageWindowChatMemory.builder().build()).build();
    var prompt =
        prompt(model, ACME)
            .tools(new Stock())
            .advisors(memory)
            .advisors(advisors -> advisors.param(ChatMemory.CONVERSATION_ID, "one"));

    assertThat(answer(prompt, streamed)).isEqualTo(ANSWER);

    await(() -> events(BulkheadEvent.Released.class).size() == 2);
    assertThat(tenantsAdmitted()).containsExactly(ACME.tenant(), ACME.tenant());
    // The simulator reports a stream's usage only if it is asked to, and these two do not ask.
    boolean reported = !streamed || !model.matches("(mistral|deepSeek).*");
    assertThat(events(BulkheadEvent.Released.class))
        .allMatch(end -> end.complete() == reported && end.usage().orElseThrow().output() > 0);
  }

  @ParameterizedTest
  @MethodSource("modelsAndStreaming")
  void aRefusalIsThrownBareAndIsNotRetried(String model, boolean streamed) {
    setSlots(0);

    assertThatExceptionOfType(BulkheadRejectedException.class)
        .isThrownBy(() -> answer(prompt(model, ACME.withTimeout(Duration.ofMillis(1))), streamed));

    await(() -> !events(BulkheadEvent.Rejected.class).isEmpty());
    assertThat(events(BulkheadEvent.Rejected.class)).hasSize(1);
  }

  @ParameterizedTest
  @MethodSource("models")
  void aStreamThatIsDisposedLeavesTheQueue(String model) {
    setSlots(0);
    // Gemini's model opens a stream on the thread that subscribes.
    Disposable subscription =
        prompt(model, ACME).stream()
            .content()
            .onErrorComplete()
            .subscribeOn(Schedulers.boundedElastic())
            .subscribe();
    await(() -> bulkhead().stats().pending() == 1);

    subscription.dispose();

    await(() -> !events(BulkheadEvent.Rejected.class).isEmpty());
    awaitIdle();
    assertThat(tenantsAdmitted()).isEmpty();
  }

  private ChatClient.ChatClientRequestSpec prompt(String model, Caller caller) {
    return ChatClient.builder(context().getBean(model, ChatModel.class))
        .defaultAdvisors(context().getBean(BulkheadAdvisor.class))
        .build()
        .prompt("Hello")
        .advisors(caller(caller));
  }

  static String answer(ChatClient.ChatClientRequestSpec prompt, boolean streamed) {
    return streamed
        ? prompt.stream().content().collect(joining()).block(Duration.ofSeconds(60))
        : prompt.call().content();
  }

  List<Optional<String>> tenantsAdmitted() {
    return events(BulkheadEvent.Admitted.class).stream().map(each -> each.call().tenant()).toList();
  }

  private <T extends BulkheadEvent> List<T> events(Class<T> type) {
    return events.stream().filter(type::isInstance).map(type::cast).toList();
  }

  private void setSlots(int slots) {
    bulkhead().applyLimits(bulkhead().limits().nextRevision().withMaxConcurrent(slots));
  }

  private void awaitIdle() {
    await(() -> bulkhead().stats().inFlight() + bulkhead().stats().pending() == 0);
  }

  static void await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(30);
    while (!condition.getAsBoolean()) {
      assertThat(deadline - System.nanoTime()).as("the time left to wait").isPositive();
      LockSupport.parkNanos(1_000_000);
    }
  }
}
