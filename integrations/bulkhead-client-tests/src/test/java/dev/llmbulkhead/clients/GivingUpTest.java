package dev.llmbulkhead.clients;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscribers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** Replies that stall, and callers who stop waiting for them. */
class GivingUpTest extends Scenario {
  private static final List<Consumer<CompletableFuture<?>>> WAYS_TO_GIVE_UP =
      List.of(
          future -> future.cancel(false),
          future -> future.orTimeout(1, MILLISECONDS),
          future -> future.completeOnTimeout(null, 1, MILLISECONDS),
          future -> future.completeExceptionally(new IllegalStateException()));

  GivingUpTest() {
    super(Clients.JDK);
  }

  @Test
  void everyClientsStalledReplyIsCutOffAndFails() throws Exception {
    use(slots(80));
    var impatient = HttpBulkhead.of(bulkhead).withLongestSilence(Duration.ofMillis(1_500));
    List<Answer> answers = new ArrayList<>();
    for (Clients each : Clients.values()) {
      Client through = open(each, impatient, "key", 0);
      for (Ask ask : List.of(Ask.stream(), Ask.plain())) {
        for (Thread.Builder thread : List.of(Thread.ofVirtual(), Thread.ofPlatform())) {
          provider.enqueue(Reply.normal().heldAfterChunks(2));
          var answer = new Answer();
          thread.start(() -> through.ask(ask, answer));
          answers.add(answer);
          provider.awaitCall(answers.size());
        }
      }
    }

    for (Answer answer : answers) {
      assertThat(answer.failure()).hasStackTraceContaining("withLongestSilence");
    }
    for (ReceivedCall call : provider.calls()) {
      assertThat(call.awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    }
  }

  @Test
  void aBlockingCallThatIsNeverAnsweredIsCutOffAndLeavesNoInterrupt() throws Exception {
    use(slots(1));
    var impatient = HttpBulkhead.of(bulkhead).withLongestSilence(Duration.ofMillis(300));
    for (Clients each : List.of(Clients.JDK, Clients.REST_CLIENT, Clients.REST_CLIENT_FACTORY)) {
      provider.enqueue(Reply.normal().held());
      client = open(each, impatient, "key", 0);

      Throwable failure = ask(Ask.plain()).failure();

      assertThat(failure).as(each.name()).hasStackTraceContaining("withLongestSilence");
      assertThat(Thread.interrupted()).isFalse();
      awaitIdle();
    }
  }

  @Test
  void anAsynchronousCallOfAnthropicsIsCutOffBeforeItsHeaders() throws Exception {
    use(slots(1));
    provider.holdAll();
    client = open(Clients.ANTHROPIC_ASYNC, HttpBulkhead.of(bulkhead), "key", 2);
    Answer cancelled;
    try (CallHandle handle = Caller.ofTenant("acme").openHandle()) {
      cancelled = handle.caller().call(() -> start(Ask.stream()));
      provider.awaitCall(1);
    }

    assertThat(cancelled.failure()).hasStackTraceContaining("cancelled");
    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    awaitIdle();

    var impatient = HttpBulkhead.of(bulkhead).withLongestSilence(Duration.ofMillis(300));
    client = open(Clients.ANTHROPIC_ASYNC, impatient, "key", 0);
    assertThat(start(Ask.plain()).failure()).hasStackTraceContaining("withLongestSilence");
  }

  @Test
  void aBackgroundResponseCostsItsWholeReservation() throws Exception {
    use(slots(1));
    provider.enqueue(Reply.status(200).body("{\"status\":\"queued\",\"usage\":null}"));
    var request =
        HttpRequest.newBuilder(provider.uri().resolve("/v1/responses"))
            .POST(
                HttpRequest.BodyPublishers.ofString(
                    "{\"input\":\"Hi\",\"background\":true,\"max_output_tokens\":700}"));

    jdk().send(request.build(), HttpResponse.BodyHandlers.discarding());

    assertThat(releases(1).getFirst().charged().output()).isEqualTo(700);
  }

  @Test
  void aRequestsOwnLongerTimeoutRaisesOnlyTheDefaultLimit() {
    use(slots(1));
    HttpBulkhead usual = HttpBulkhead.of(bulkhead);

    assertThat(usual.longestSilence(Duration.ofMinutes(1))).hasMinutes(30);
    assertThat(usual.longestSilence(Duration.ofHours(2))).hasHours(2);
    assertThat(usual.withLongestSilence(Duration.ofSeconds(5)).longestSilence(Duration.ofHours(2)))
        .hasSeconds(5);
  }

  @Test
  void givingUpADerivedFutureHangsUp() throws Exception {
    use(slots(1));
    HttpClient jdk = jdk();
    OpenAIClient openAi =
        BulkheadOpenAi.protect(
            OpenAIOkHttpClient.builder().baseUrl(provider.openAiBaseUrl()).apiKey("key").build(),
            bulkhead);
    AnthropicClient anthropic =
        BulkheadAnthropic.protect(
            AnthropicOkHttpClient.builder().baseUrl(provider.uri().toString()).apiKey("k").build(),
            bulkhead);
    var chat = ChatCompletionCreateParams.builder().model(Ask.MODEL).addUserMessage("Hi").build();
    var message =
        MessageCreateParams.builder().model(Ask.MODEL).maxTokens(9).addUserMessage("Hi").build();
    List<Supplier<CompletableFuture<?>>> calls =
        List.of(
            () -> jdk.sendAsync(post(), BodyHandlers.ofString()),
            () -> jdk.sendAsync(post(), BodyHandlers.ofString()).orTimeout(1, DAYS),
            () ->
                jdk.sendAsync(post(), BodyHandlers.ofInputStream())
                    .thenApplyAsync(GivingUpTest::readAll, Thread::startVirtualThread),
            () -> openAi.async().chat().completions().create(chat),
            () -> anthropic.async().messages().create(message));

    for (Supplier<CompletableFuture<?>> call : calls) {
      for (Consumer<CompletableFuture<?>> giveUp : WAYS_TO_GIVE_UP) {
        provider.enqueue(Reply.normal().heldAfterChunks(1));
        int number = provider.calls().size() + 1;
        CompletableFuture<?> derived = call.get().thenApply(String::valueOf).thenApply(it -> it);
        ReceivedCall sent = provider.awaitCall(number);

        giveUp.accept(derived);

        assertThat(sent.awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
        awaitIdle();
      }
    }
    openAi.close();
    anthropic.close();
  }

  @Test
  void aCallGoesOnWhileAnotherDerivedFutureWantsIt() throws Exception {
    use(slots(1));
    provider.holdAll();
    var reply = jdk().sendAsync(post(), BodyHandlers.ofString());
    var patient = reply.thenApply(HttpResponse::statusCode);

    reply.thenApply(HttpResponse::body).complete("too late");
    provider.awaitCall(1).release();

    assertThat(patient.get()).isEqualTo(200);
  }

  /** The JDK has pooled the connection by the time that it signals the end of the body. */
  @Test
  void aLateCancelSparesTheNextCallOnTheSameConnection() throws Exception {
    use(slots(1));
    HttpClient jdk =
        BulkheadHttpClient.protect(
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build(), bulkhead);
    var atTheEnd = new CompletableFuture<Boolean>();
    var goOn = new CompletableFuture<Boolean>();
    var late =
        jdk.sendAsync(
            post(),
            _ ->
                BodySubscribers.mapping(
                    BodySubscribers.discarding(), _ -> atTheEnd.complete(true) && goOn.join()));
    atTheEnd.get();
    provider.holdAll();
    var next = jdk.sendAsync(post(), BodyHandlers.ofString());
    ReceivedCall sent = provider.awaitCall(2);

    late.cancel(true);
    goOn.complete(true);
    sent.release();

    assertThat(next.get().body()).endsWith("[DONE]\n\n");
  }

  @Test
  void aHandleCutsOffOkHttpBeforeItsReply() throws Exception {
    use(slots(1));
    client = open(Clients.OKHTTP, HttpBulkhead.of(bulkhead), "key", 0);
    provider.holdAll();

    try (CallHandle handle = Caller.anonymous().openHandle()) {
      start(Ask.plain().with(handle.headers()));
      provider.awaitCall(1);
    }

    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
  }

  private static byte[] readAll(HttpResponse<InputStream> reply) {
    try {
      return reply.body().readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private HttpClient jdk() {
    return BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
  }

  private HttpRequest post() {
    return HttpRequest.newBuilder(provider.uri().resolve("/v1/chat/completions"))
        .POST(BodyPublishers.ofString(ChatJson.request(Ask.stream())))
        .build();
  }
}
