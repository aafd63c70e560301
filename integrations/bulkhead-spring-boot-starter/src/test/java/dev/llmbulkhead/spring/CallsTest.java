package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.BulkheadAdvisor.caller;
import static dev.llmbulkhead.spring.Running.await;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.spring.Shop.Vendor;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.ai.anthropic.AnthropicChatModel;
import org.springframework.ai.anthropic.AnthropicChatOptions;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.client.ChatClient.ChatClientRequestSpec;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.openai.OpenAiChatOptions;

/** What holds for each vendor, for blocking calls and streams alike. */
@ParameterizedClass
@CsvSource({"OPENAI,false", "OPENAI,true", "ANTHROPIC,false", "ANTHROPIC,true"})
class CallsTest extends InShop {
  private final Vendor vendor;
  private final boolean streamed;

  CallsTest(Vendor vendor, boolean streamed) {
    this.vendor = vendor;
    this.streamed = streamed;
  }

  private ChatClientRequestSpec prompt(String model) {
    return chats.prompt(vendor, model);
  }

  private String answer(ChatClientRequestSpec prompt) {
    return streamed
        ? prompt.stream().content().collect(joining()).block()
        : prompt.call().content();
  }

  private CompletableFuture<String> start(ChatClientRequestSpec prompt) {
    return CompletableFuture.supplyAsync(() -> answer(prompt), Thread::startVirtualThread);
  }

  @Test
  void aCallIsAdmittedAndSettledAtTheProvidersUsage() {
    long before = queued.stats().counters().consumedTokens();

    assertThat(answer(prompt("queued"))).isEqualTo(ANSWER);

    awaitIdle(queued);
    ReceivedCall call = received().getFirst();
    assertThat(admitted()).hasSize(1);
    assertThat(queued.stats().counters().consumedTokens() - before)
        .isEqualTo(call.inputTokens() + call.outputTokens());
  }

  @Test
  void theApplicationsSettingsAndTheCallsOptionsAreKept() {
    Map<String, String> own = Map.of("x-own", "from-call");
    ChatOptions.Builder<?> options =
        vendor == Vendor.OPENAI
            ? OpenAiChatOptions.builder().model("queued").temperature(0.25).customHeaders(own)
            : AnthropicChatOptions.builder().model("queued").temperature(0.25).httpHeaders(own);
    SHOP.provider.enqueue(Reply.status(500).header("retry-after-ms", "1"));

    assertThat(answer(prompt("queued").options(options))).isEqualTo(ANSWER);

    assertThat(admitted()).as("one retry, admitted on its own").hasSize(2);
    assertThat(received())
        .hasSize(2)
        .allSatisfy(
            call -> {
              assertThat(call.headers()).containsEntry("x-shop", "from-settings");
              assertThat(call.headers()).containsAllEntriesOf(own);
              assertThat(call.headers().values())
                  .containsAnyOf("Bearer openai-key", "anthropic-key");
              assertThat(call.body()).contains("\"temperature\":0.25");
            });
  }

  @Test
  void aRefusalIsThrownBareAndIsNotRetried() {
    try (Permit _ = takeSlot(SHOP.bulkhead("strict"))) {
      assertThatExceptionOfType(BulkheadRejectedException.class)
          .isThrownBy(() -> answer(prompt("strict")))
          .matches(refusal -> refusal.reason() == RejectReason.CONCURRENCY_LIMIT);
    }
    assertThat(events(BulkheadEvent.Rejected.class)).hasSize(1);
    assertThat(received()).isEmpty();
  }

  @Test
  void aCallWaitsForItsTurnOrItsCallersTimeout() {
    CompletableFuture<String> patient;
    try (Permit _ = takeSlot(queued)) {
      patient = start(prompt("queued"));
      awaitPending(queued, 1);
      var hasty = caller(Caller.anonymous().withTimeout(Duration.ofMillis(1)));
      assertThatExceptionOfType(BulkheadRejectedException.class)
          .isThrownBy(() -> answer(prompt("queued").advisors(hasty)))
          .matches(refusal -> refusal.reason() == RejectReason.TIMEOUT);
      assertThat(received()).isEmpty();
    }
    assertThat(patient.join()).isEqualTo(ANSWER);
  }

  @Test
  void everyRoundOfAToolLoopHasTheCallerAndSoDoesTheToolsOwnCall() {
    Caller vip = Caller.ofTenant("Zoë & 株式会社").withClass("chat").withPriority(Priority.HIGH);
    var tool = new Stock(() -> prompt("queued").call().content());

    assertThat(answer(prompt("queued").tools(tool).advisors(caller(vip)))).isEqualTo(ANSWER);

    assertThat(admitted())
        .hasSize(3)
        .allSatisfy(
            call -> {
              assertThat(call.tenant()).contains("Zoë & 株式会社");
              assertThat(call.admissionClass()).contains("chat");
              assertThat(call.priority()).isEqualTo(Priority.HIGH);
            });
  }

  @Test
  void theResolverFillsInWhatTheCallAndTheBlockLeaveOut() {
    var urgent = caller(Caller.anonymous().withPriority(Priority.HIGH));

    Caller.anonymous()
        .withClass("chat")
        .withPriority(Priority.NORMAL)
        .run(() -> answer(prompt("queued").advisors(urgent)));

    assertThat(admitted().getFirst().tenant()).contains("resolved");
    assertThat(admitted().getFirst().admissionClass()).contains("chat");
    assertThat(admitted().getFirst().priority()).isEqualTo(Priority.HIGH);
  }

  @Test
  void aCallInsideTheBulkheadsOwnCallbackIsAdmittedOnce() {
    LlmRequest outer = LlmRequest.builder().user("Hello").maxTokens(100).build();

    String text = queued.run(outer, _ -> answer(prompt("queued").tools(new Stock(() -> {}))));

    assertThat(text).isEqualTo(ANSWER);
    assertThat(received()).hasSize(2);
    assertThat(admitted()).hasSize(1);
  }

  @Test
  void observeModeCountsWhatItWouldRefuse() {
    assertThat(answer(prompt("observed"))).isEqualTo(ANSWER);
    assertThat(events(BulkheadEvent.Bypassed.class)).hasSize(1);
  }

  @Test
  void aModelThatNoBulkheadCoversIsSentAsItIs() {
    assertThat(answer(prompt("uncovered"))).isEqualTo(ANSWER);
    assertThat(events(BulkheadEvent.class)).isEmpty();
  }

  @Test
  void identicalBlockingCallsOfOneTenantShareAReply() {
    LlmBulkhead bulkhead = SHOP.bulkhead("deduplicated");
    SHOP.provider.holdAll();
    var first = start(prompt("deduplicated").advisors(caller(Caller.ofTenant("acme"))));
    var same = start(prompt("deduplicated").advisors(caller(Caller.ofTenant("acme"))));
    var other = start(prompt("deduplicated").advisors(caller(Caller.ofTenant("globex"))));
    await("three calls", () -> received().size() + bulkhead.stats().dedup().followers() == 3);
    SHOP.provider.releaseAll();

    assertThat(first.join()).isEqualTo(same.join()).isEqualTo(other.join()).isEqualTo(ANSWER);
    assertThat(received()).hasSize(streamed ? 3 : 2);
  }

  @Test
  void embeddingsGoToTheirOwnBulkheadWhichHasNoClasses() {
    var tool = new Stock(() -> SHOP.bean(EmbeddingModel.class).embed("ships"));
    long before = SHOP.bulkhead("embeddings").stats().counters().admitted();

    answer(prompt("queued").tools(tool));

    assertThat(SHOP.bulkhead("embeddings").stats().counters().admitted()).isEqualTo(before + 1);
  }

  @Test
  void aModelThatIsNoBeanCanBeProtectedAndNeedsNoAdvisor() {
    Bulkheads bulkheads = SHOP.bean(Bulkheads.class);
    ChatModel model =
        switch (vendor) {
          case OPENAI ->
              OpenAiChatModel.builder()
                  .options(
                      OpenAiChatOptions.builder()
                          .baseUrl(SHOP.provider.openAiBaseUrl())
                          .apiKey("openai-key")
                          .build())
                  .build();
          case ANTHROPIC ->
              AnthropicChatModel.builder()
                  .options(
                      AnthropicChatOptions.builder()
                          .baseUrl(SHOP.provider.uri().toString())
                          .apiKey("anthropic-key")
                          .build())
                  .build();
        };

    ChatClient chat = ChatClient.create(bulkheads.protect(bulkheads.protect(model)));

    assertThat(answer(chat.prompt("Hello").options(ChatOptions.builder().model("queued"))))
        .isEqualTo(ANSWER);
    assertThat(admitted()).hasSize(1);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> bulkheads.protect(chat))
        .withMessageContaining("must be a chat or embedding model");
  }
}
