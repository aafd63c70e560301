package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.Reply;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.advisor.MessageChatMemoryAdvisor;
import org.springframework.ai.chat.memory.ChatMemory;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import reactor.core.publisher.Flux;

/** Calls that begin where no {@code ChatClient} is, or on another thread than their user's. */
class LostCallerTest {
  private static final ThreadLocal<String> USER = new ThreadLocal<>();
  private static final Caller PAID = Caller.ofTenant("acme").withClass("paid");
  private static final List<String> ADMITTED = new CopyOnWriteArrayList<>();

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {
    /** Like one that reads the web request, it throws on any thread but the user's. */
    @Bean
    CallerResolver resolver() {
      return (_, _) -> USER.get().isEmpty() ? null : PAID.withTenant(USER.get());
    }
  }

  @AutoClose
  private static final Running APP =
      new Running(
          Application.class,
          "spring.main.web-application-type=none",
          "spring.ai.model.chat=openai",
          "spring.ai.openai.chat.model=gpt-4o",
          "llm-bulkhead.bulkheads.all.models=gpt-4o*,text-embedding-*",
          "llm-bulkhead.bulkheads.all.max-concurrent=9",
          "llm-bulkhead.bulkheads.all.default-class=free",
          "llm-bulkhead.bulkheads.all.classes.free.weight=1",
          "llm-bulkhead.bulkheads.all.classes.paid.weight=2");

  private static final LlmBulkhead BULKHEAD = APP.bulkhead("all");

  static {
    BULKHEAD.subscribe(
        event -> {
          if (event instanceof BulkheadEvent.Admitted admitted) {
            var call = admitted.call();
            ADMITTED.add(
                call.tenant().orElse("nobody") + " " + call.admissionClass().orElseThrow());
          }
        });
  }

  private final ChatClient chat = APP.bean(ChatClient.Builder.class).build();

  @BeforeEach
  void logIn() {
    USER.set("acme");
    ADMITTED.clear();
  }

  private Flux<String> stream() {
    return chat.prompt("Hello").stream().content();
  }

  private static void embed() {
    APP.bean(EmbeddingModel.class).embed("ships");
  }

  private static void assertAllPaid(int calls) {
    assertThat(ADMITTED).hasSize(calls).containsOnly("acme paid");
  }

  @Test
  void theResolverIsAskedAboutAnEmbeddingAndCannotBreakABackgroundJob() {
    embed();
    USER.remove();
    embed();

    assertThat(ADMITTED).containsExactly("acme paid", "nobody free");
  }

  @Test
  void aToolOfAStreamEmbedsAndRunsAsItsCaller() {
    LlmRequest request = LlmRequest.builder().user("Hi").build();
    var tool =
        new Stock(
            () -> {
              embed();
              BULKHEAD.run(request, _ -> "done");
            });

    chat.prompt("Hello").tools(tool).stream().content().blockLast();

    assertAllPaid(4);
  }

  @Test
  void aCallersClassIsFoundInAnyLetterCase() {
    chat.prompt("Hello").advisors(caller(PAID.withClass("PAID"))).call().content();

    assertAllPaid(1);
  }

  @Test
  void anAdvisorThatChangesThreadsLosesNothing() {
    chat
        .prompt("Hello")
        .advisors(MessageChatMemoryAdvisor.builder(APP.bean(ChatMemory.class)).build())
        .advisors(advisors -> advisors.param(ChatMemory.CONVERSATION_ID, "one"))
        .stream()
        .content()
        .blockLast();

    assertAllPaid(1);
  }

  @Test
  void aFallbackAndWhatFollowsAStreamKeepTheResolversCaller() {
    APP.provider.enqueue(Reply.status(400));

    stream()
        .onErrorResume(_ -> stream())
        .concatWith(Flux.defer(this::stream))
        .doOnComplete(LostCallerTest::embed)
        .blockLast();

    assertAllPaid(4);
  }

  @Test
  void andSoTheyDoTheBlocks() {
    USER.set("");
    APP.provider.enqueue(Reply.status(400));

    PAID.run(() -> stream().onErrorResume(_ -> stream()).blockLast());

    assertAllPaid(2);
  }

  @Test
  void aFallbackStandsInForTheCallsOwnCallerButTheNextTenantTakesNothingFromIt() {
    USER.set("");
    Flux<String> next =
        chat.prompt("Hello").advisors(caller(Caller.ofTenant("globex"))).stream().content();

    for (Flux<String> fallback : List.of(stream(), next)) {
      APP.provider.enqueue(Reply.status(400));
      chat.prompt("Hello").advisors(caller(PAID)).stream()
          .content()
          .onErrorResume(_ -> fallback)
          .blockLast();
    }

    assertThat(ADMITTED).containsExactly("acme paid", "acme paid", "acme paid", "globex free");
  }
}
