package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.http.CallHandle;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadEvent.Admitted;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.Reply;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import okhttp3.Call;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import okio.BufferedSink;
import org.junit.jupiter.api.Test;

/** What only one client can show, and the manual's examples that are no recipe. */
class ParticularsTest extends Scenario {
  private static final String JSON = ChatJson.request(Ask.plain());
  private static final ChatCompletionCreateParams PARAMS =
      ChatCompletionCreateParams.builder().model("gpt-4o-mini").addUserMessage("Hello").build();

  ParticularsTest() {
    super(Clients.JDK);
  }

  @Test
  void aBodyThatCannotBeParsedIsAdmittedByItsSize() throws Exception {
    use(slots(1));

    var reply =
        jdk().send(post("", BodyPublishers.ofString("x".repeat(4_000))), BodyHandlers.discarding());

    assertThat(reply.statusCode()).isEqualTo(400);
    assertThat(events(Admitted.class).getFirst().call().reservation().input())
        .isBetween(1_000L, 1_020L);
  }

  @Test
  void byModelAdmitsDeepJsonByItsModelAndNeverSendsWhatHidesIt() throws Exception {
    use(slots(1));
    HttpClient jdk =
        BulkheadHttpClient.protect(
            HttpClient.newHttpClient(),
            HttpBulkhead.byModel(model -> model.equals(Ask.MODEL) ? bulkhead : null));
    String deep = "{\"deep\":" + "[".repeat(130) + "]".repeat(130) + "," + JSON.substring(1);

    jdk.send(post("", BodyPublishers.ofString(deep)), BodyHandlers.discarding());
    assertThatIllegalArgumentException()
        .isThrownBy(
            () -> jdk.send(post("", BodyPublishers.ofString("{x")), BodyHandlers.ofString()))
        .withMessageContaining("cannot be read");

    assertThat(bulkhead.stats().counters().admitted()).isOne();
    assertThat(provider.calls()).hasSize(1);
  }

  @Test
  void aLargeRequestKeepsItsReservationButNotItsPromptIfItWaits() throws Exception {
    use(slots(1).maxQueue(1));
    HttpRequest large =
        post("", BodyPublishers.ofString(JSON.replace("hello", "hello ".repeat(10_000))));
    HttpClient jdk = jdk();

    jdk.send(large, BodyHandlers.discarding());
    try (Permit _ = takeSlot()) {
      var _ = jdk.sendAsync(large, BodyHandlers.discarding());
      awaitPending(1);
    }

    var atOnce = releases(3).getFirst().call();
    var waited = releases(3).getLast().call();
    assertThat(atOnce.request().textLength()).isEqualTo(60_000);
    assertThat(waited.request().textLength()).isZero();
    assertThat(waited.reservation()).isEqualTo(atOnce.reservation());
  }

  @Test
  void aBodyThatCanBeReadOnlyOnceIsStillSent() throws Exception {
    use(slots(1));
    InputStream once = new ByteArrayInputStream(JSON.getBytes(UTF_8));

    jdk()
        .sendAsync(post("", BodyPublishers.ofInputStream(() -> once)), BodyHandlers.discarding())
        .get();

    assertThat(provider.awaitCall(1).body()).isEqualTo(JSON);
    assertThat(releases(1).getFirst().call().request().model()).contains(Ask.MODEL);
  }

  @Test
  void aCustomKeySharesNothingAcrossUrlsOrCredentialsOfOneClient() throws Exception {
    use(slots(3).deduplicate(Deduplication.defaults().withKey(_ -> "same")));
    HttpClient jdk = jdk();
    provider.holdAll();
    HttpRequest first = post("?v=1", BodyPublishers.ofString(JSON));
    HttpRequest otherKey =
        HttpRequest.newBuilder(first, (_, _) -> true).header("api-key", "other").build();

    for (HttpRequest request :
        List.of(first, otherKey, post("?v=2", BodyPublishers.ofString(JSON)))) {
      var _ = jdk.sendAsync(request, BodyHandlers.discarding());
    }

    assertThat(provider.awaitCalls(3)).hasSize(3);
    provider.releaseAll();
  }

  @Test
  void followersReadWithHandlersOfTheirOwn() throws Exception {
    use(slots(1).deduplicate());
    HttpClient jdk = jdk();
    provider.holdAll();
    HttpRequest request = post("", BodyPublishers.ofString(JSON));
    var text = jdk.sendAsync(request, BodyHandlers.ofString());
    var stream = jdk.sendAsync(request, BodyHandlers.ofInputStream());
    var lines = jdk.sendAsync(request, BodyHandlers.ofLines());
    await("two followers", () -> bulkhead.stats().dedup().followers() == 2);

    provider.releaseAll();

    assertThat(text.get().body()).contains(TEXT);
    assertThat(stream.get().body()).hasContent(text.get().body());
    assertThat(lines.get().body()).containsExactly(text.get().body());
  }

  @Test
  void aFutureThatTimesOutLeavesTheQueue() {
    use(slots(1).maxQueue(1));
    try (Permit _ = takeSlot()) {
      var reply = jdk().sendAsync(post("", BodyPublishers.ofString(JSON)), BodyHandlers.ofString());
      assertThat(bulkhead.stats().pending()).isOne();

      var _ = reply.orTimeout(1, TimeUnit.MILLISECONDS);

      awaitPending(0);
    }
    assertThat(provider.calls()).isEmpty();
  }

  @Test
  void anAdaptedClientBeneathAnotherTakesNoSecondSlot() throws Exception {
    use(slots(1));
    HttpClient twice = BulkheadHttpClient.protect(jdk(), bulkhead);

    var reply = twice.sendAsync(post("", BodyPublishers.ofString(JSON)), BodyHandlers.ofString());

    assertThat(reply.get().body()).contains(TEXT);
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }

  @Test
  void furtherAttemptsOfOneCallAreChargedToTheQuota() throws Exception {
    use(slots(1).quota(Quota.settled().requestsPerDay(2)));
    var answers = new ArrayList<Answer>();

    bulkhead.run(
        OUTER, _ -> answers.addAll(List.of(ask(Ask.plain()), ask(Ask.plain()), ask(Ask.plain()))));

    assertThat(answers.get(1).get()).isEqualTo(TEXT);
    assertThat(refusal(answers.get(2))).isEqualTo(RejectReason.RATE_LIMIT);
  }

  @Test
  void anSdkOverTheInterceptorDoesNotRetryARefusalAndKeepsItsReason() {
    use(slots(0).name("a \"quoted\" name"));
    OpenAIClient sdk = openAi().addInterceptor(BulkheadOkHttp.interceptor(bulkhead)).build();

    Throwable failure =
        catchThrowable(() -> sdk.async().chat().completions().create(PARAMS).join());

    assertThat(Refusals.find(failure).map(Rejection::bulkhead)).contains("a \"quoted\" name");
    assertThat(bulkhead.stats().counters().rejected()).isOne();
    sdk.close();
  }

  @Test
  void okHttpTellsOurRefusalFromTheProviders() throws IOException {
    use(slots(1));
    provider.enqueue(Reply.status(429).header("retry-after", "50"));

    try (Response theirs = okHttpCall(JSON).execute()) {
      assertThat(BulkheadOkHttp.rejectionOf(theirs)).isEmpty();
    }
    try (Response ours = okHttpCall(JSON).execute()) {
      assertThat(ours.code()).isEqualTo(429);
      assertThat(Integer.parseInt(ours.header("retry-after"))).isBetween(25, 70);
      assertThat(BulkheadOkHttp.rejectionOf(ours).map(Rejection::reason))
          .contains(RejectReason.RATE_LIMIT);
    }
  }

  @Test
  void closingASilentOpenAiStreamHangsUpWithoutWaitingForItsNextChunk() throws Exception {
    use(slots(1));
    provider.enqueue(Reply.normal().heldAfterChunks(2));
    Client openAi = Clients.OPENAI_ASYNC.open(HttpBulkhead.of(bulkhead), provider.uri(), "key", 0);
    try (AutoCloseable _ = openAi::close) {
      var answer = new Answer();
      openAi.ask(Ask.stream(), answer);
      await("two pieces", () -> answer.pieces() == 2);

      Thread closer = Thread.startVirtualThread(answer::cancel);

      assertThat(closer.join(Duration.ofSeconds(20))).isTrue();
      assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    }
  }

  @Test
  void okHttpsCancelFreesAStreamThatNobodyReads() throws IOException {
    use(slots(1));
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    Call call = okHttpCall(ChatJson.request(Ask.stream()));

    try (Response _ = call.execute()) {
      assertThat(bulkhead.stats().inFlight()).isOne();
      call.cancel();
      awaitIdle();
    }
  }

  @Test
  void okHttpSendsABodyFramedAndRepeatedAsItsOwnerSaid() throws IOException {
    use(slots(1));
    provider.enqueue(Reply.status(307).header("location", "/v1/chat/completions?moved"));
    RequestBody once =
        new RequestBody() {
          @Override
          public MediaType contentType() {
            return null;
          }

          @Override
          public boolean isOneShot() {
            return true;
          }

          @Override
          public void writeTo(BufferedSink sink) throws IOException {
            sink.writeUtf8(JSON);
          }
        };

    try (Response reply = okHttpCall(once).execute()) {
      assertThat(reply.code()).isEqualTo(307);
    }

    assertThat(provider.calls().getFirst().body()).isEqualTo(JSON);
    assertThat(provider.calls().getFirst().headers()).doesNotContainKey("content-length");
  }

  @Test
  void anSdkClientKeepsWorkingAfterItsPerCallCopiesAreCollected() {
    use(slots(1));
    OpenAIClient client = BulkheadOpenAi.protect(openAi().build(), bulkhead);

    client.async().chat().completions().create(PARAMS).join();
    System.gc();
    client
        .withOptions(options -> options.putHeader("x-extra", "1"))
        .chat()
        .completions()
        .create(PARAMS);

    assertThat(provider.calls().getLast().headers()).containsEntry("x-extra", "1");
    assertThat(releases(2)).hasSize(2);
    assertThatIllegalArgumentException().isThrownBy(() -> BulkheadOpenAi.protect(client, bulkhead));
    client.close();
  }

  @Test
  void theManualsRoutesAndCallers() {
    use(
        slots(1)
            .admissionClass("bulk", ClassLimits.none())
            .admissionClass("chat", ClassLimits.none()));
    LlmBulkhead small = bulkhead;
    LlmBulkhead large = slots(0).build();
    OpenAIClient bare = openAi().build();
    var params = PARAMS.toBuilder();

    HttpBulkhead routes =
        HttpBulkhead.byModel(model -> model.endsWith("-mini") ? small : large)
            .withDefaults(CallOptions.defaults().withMode(Mode.OBSERVE));
    OpenAIClient client = BulkheadOpenAi.protect(bare, routes);

    Caller caller = Caller.ofTenant("acme").withClass("chat").withTimeout(Duration.ofSeconds(2));
    var reply = caller.call(() -> client.chat().completions().create(params.build()));

    caller.headers().forEach(params::putAdditionalHeader);
    client.chat().completions().create(params.build());

    assertThat(reply.choices()).hasSize(1);
    assertThat(events(Admitted.class))
        .extracting(event -> event.call().tenant())
        .containsExactly(Optional.of("acme"), Optional.of("acme"));
    client.close();
  }

  @Test
  void theManualsRefusalAndHandle() {
    use(slots(1).maxQueue(1));
    OpenAIClient client = BulkheadOpenAi.protect(openAi().build(), bulkhead);
    var params = PARAMS.toBuilder();
    var reasons = new ArrayList<RejectReason>();
    CompletableFuture<?> reply;

    try (Permit _ = takeSlot()) {
      try (CallHandle handle = Caller.ofTenant("acme").openHandle()) {
        handle.headers().forEach(params::putAdditionalHeader);
        reply = client.async().chat().completions().create(params.build());
        // Leaving this block cancels the call, if it has not ended.
      }
      assertThatThrownBy(reply::join).hasRootCauseInstanceOf(CancellationException.class);
    }
    bulkhead.close();
    try {
      client.chat().completions().create(PARAMS);
    } catch (RuntimeException failure) {
      Rejection rejection = Refusals.find(failure).orElseThrow(() -> failure);
      reasons.add(rejection.reason());
    }

    assertThat(reasons).containsExactly(RejectReason.SHUTDOWN);
    client.close();
  }

  private HttpClient jdk() {
    return BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
  }

  private HttpRequest post(String query, BodyPublisher body) {
    return HttpRequest.newBuilder(provider.uri().resolve("/v1/chat/completions" + query))
        .POST(body)
        .build();
  }

  private Call okHttpCall(String json) {
    return okHttpCall(RequestBody.create(json.getBytes(UTF_8)));
  }

  private Call okHttpCall(RequestBody body) {
    Request request =
        new Request.Builder()
            .url(provider.openAiBaseUrl() + "/chat/completions")
            .header("Authorization", "Bearer key")
            .post(body)
            .build();
    return BulkheadOkHttp.protect(new OkHttpClient(), bulkhead).newCall(request);
  }

  private OpenAIOkHttpClient.Builder openAi() {
    return OpenAIOkHttpClient.builder().baseUrl(provider.openAiBaseUrl()).apiKey("key");
  }
}
