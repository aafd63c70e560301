package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.errors.AnthropicServiceException;
import com.anthropic.models.messages.MessageCreateParams;
import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.errors.OpenAIServiceException;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.langchain4j.exception.HttpException;
import dev.langchain4j.http.client.HttpMethod;
import dev.langchain4j.http.client.jdk.JdkHttpClient;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.clients.RawServer.Script;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.ShrinkingMode;
import net.jqwik.api.lifecycle.AfterProperty;
import okhttp3.Call;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;

/** Whatever the bytes, a protected client does what the bare one does, and nothing stays held. */
class MangledTrafficTest {
  private static final List<String> REQUESTS =
      List.of(ChatJson.request(Ask.plain()), ChatJson.request(Ask.stream()), "[".repeat(2_000));
  private static final List<String> REPLIES =
      List.of(
          """
          {"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}],\
          "usage":{"prompt_tokens":9,"completion_tokens":1}}\
          """,
          """
          data: {"choices":[{"delta":{"content":"hi"}}]}

          data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":99999999999999999}}

          data: [DONE]

          """,
          """
          event: message_start
          data: {"type":"message_start","message":{"usage":{"input_tokens":9,"output_tokens":1}}}

          event: message_delta
          data: {"type":"message_delta","usage":{"output_tokens":-4}}

          event: message_stop
          data: {"type":"message_stop"}

          """,
          """
          {"error":{"type":"tokens","code":"rate_limit_exceeded",\
          "message":"Limit 30000, Used 29000, Requested 2000. Please try again in 2s."}}\
          """);

  /** Posts a body, and returns the status and the bytes of the reply. */
  private interface Poster {
    String post(String body) throws Exception;
  }

  private record Pair(String client, Poster bare, Poster adapted) {}

  private final AtomicReference<LlmBulkhead> bulkhead = new AtomicReference<>();
  private final HttpBulkhead current = HttpBulkhead.byModel(_ -> bulkhead.get());
  private final RawServer server = new RawServer();
  private final String url = server.url() + "/v1/chat/completions";
  private final List<Pair> pairs = pairs();

  MangledTrafficTest() throws IOException {}

  @AfterProperty
  void stop() throws IOException {
    server.close();
  }

  @Property(tries = 150, seed = "6", shrinking = ShrinkingMode.OFF)
  void theCallerCannotTellTheDifference(
      @ForAll("requests") String request, @ForAll("replies") Script reply, @ForAll boolean dedup)
      throws Exception {
    server.script = reply;
    for (Pair pair : pairs) {
      BulkheadBuilder builder = LlmBulkhead.builder(Ask.MODEL, 1).tokenBudget(1_000_000_000_000L);
      bulkhead.set((dedup ? builder.deduplicate() : builder).build());
      String expected = outcome(pair.bare, request);
      String sent = server.received;
      server.received = null;

      assertThat(outcome(pair.adapted, request)).as(pair.client).isEqualTo(expected);

      assertThat(server.received).as(pair.client).isEqualTo(sent);
      Scenario.await(pair.client + " to release", () -> bulkhead.get().stats().inFlight() == 0);
      BulkheadStats stats = bulkhead.get().stats();
      assertThat(stats.counters().released()).as(pair.client).isOne();
      assertThat(stats.inFlightTokens()).as(pair.client).isZero();
    }
  }

  private static String outcome(Poster poster, String request) throws Exception {
    var task =
        new FutureTask<>(
            () -> {
              try {
                return poster.post(request);
              } catch (OpenAIServiceException | AnthropicServiceException | HttpException e) {
                return e.toString();
              } catch (Exception e) {
                return e instanceof IOException ? "an I/O error" : e.getClass().getName();
              }
            });
    Thread.startVirtualThread(task);
    return task.get(30, SECONDS);
  }

  @Provide
  Arbitrary<String> requests() {
    return mangled(REQUESTS);
  }

  @Provide
  Arbitrary<Script> replies() {
    Arbitrary<String> names =
        Arbitraries.of(
            "retry-after",
            "retry-after-ms",
            "x-ratelimit-limit-tokens",
            "x-ratelimit-remaining-tokens",
            "x-ratelimit-reset-tokens",
            "anthropic-ratelimit-tokens-limit",
            "anthropic-ratelimit-tokens-reset",
            "content-type",
            "content-encoding");
    Arbitrary<String> values =
        mangled(
                List.of(
                    "30000",
                    "-1",
                    "1e400",
                    "6m0.5s",
                    "9".repeat(30),
                    "2027-01-01T00:00:00Z",
                    "text/event-stream",
                    "gzip"))
            .map(value -> value.replaceAll("[^ -~]", "?"));
    return Combinators.combine(
            Arbitraries.oneOf(Arbitraries.just(200), Arbitraries.of(400, 429, 500, 529)),
            Arbitraries.maps(names, values).ofMaxSize(5),
            mangled(REPLIES),
            Arbitraries.oneOf(Arbitraries.just(0), Arbitraries.integers().between(0, 1)),
            Arbitraries.integers().between(7, 400))
        .as(Script::new);
  }

  /** Returns texts that are whole, cut short, or have bytes changed or taken out. */
  private static Arbitrary<String> mangled(List<String> texts) {
    return Arbitraries.randomValue(
        random -> {
          var text = new StringBuilder(texts.get(random.nextInt(texts.size())));
          for (int edits = random.nextInt(3); edits > 0 && !text.isEmpty(); edits--) {
            int at = random.nextInt(text.length());
            switch (random.nextInt(3)) {
              case 0 -> text.setLength(at);
              case 1 -> text.setCharAt(at, (char) random.nextInt(256));
              default -> text.delete(at, at + random.nextInt(20));
            }
          }
          return text.toString();
        });
  }

  private List<Pair> pairs() {
    HttpClient jdk = HttpClient.newHttpClient();
    HttpClient adaptedJdk = BulkheadHttpClient.protect(jdk, current);
    OkHttpClient okHttp = new OkHttpClient();
    OpenAIClient openAi =
        OpenAIOkHttpClient.builder().baseUrl(server.url()).apiKey("key").maxRetries(0).build();
    AnthropicClient anthropic =
        AnthropicOkHttpClient.builder().baseUrl(server.url()).apiKey("key").maxRetries(0).build();
    return List.of(
        new Pair("JDK", jdk(jdk), jdk(adaptedJdk)),
        new Pair("JDK, async", jdkAsync(jdk), jdkAsync(adaptedJdk)),
        new Pair("OkHttp", okHttp(okHttp), okHttp(BulkheadOkHttp.protect(okHttp, current))),
        new Pair("openai-java", openAi(openAi), openAi(BulkheadOpenAi.protect(openAi, current))),
        new Pair(
            "anthropic-java",
            anthropic(anthropic),
            anthropic(BulkheadAnthropic.protect(anthropic, current))),
        new Pair(
            "LangChain4j",
            langChain(JdkHttpClient.builder().build()),
            langChain(BulkheadLangChain4j.httpClientBuilder(current).build())));
  }

  private Poster jdk(HttpClient client) {
    return body -> {
      var reply = client.send(jdkRequest(body), BodyHandlers.ofInputStream());
      return reply.statusCode() + read(reply.body());
    };
  }

  private Poster jdkAsync(HttpClient client) {
    return body -> {
      var reply = client.sendAsync(jdkRequest(body), BodyHandlers.ofString(ISO_8859_1)).get();
      return reply.statusCode() + reply.headers().map().toString() + reply.body();
    };
  }

  private HttpRequest jdkRequest(String body) {
    return HttpRequest.newBuilder(URI.create(url))
        .POST(BodyPublishers.ofString(body, ISO_8859_1))
        .build();
  }

  private Poster okHttp(Call.Factory client) {
    return body -> {
      var request =
          new Request.Builder().url(url).post(RequestBody.create(body.getBytes(ISO_8859_1)));
      try (var reply = client.newCall(request.build()).execute()) {
        return reply.code() + reply.headers().toString() + read(reply.body().byteStream());
      }
    };
  }

  /** An SDK writes its own JSON, so the mangled text is the prompt. */
  private static Poster openAi(OpenAIClient client) {
    return body -> {
      var params = ChatCompletionCreateParams.builder().model("m").addUserMessage(body).build();
      var completions = client.chat().completions().withRawResponse();
      try (var reply =
          body.contains("stream")
              ? completions.createStreaming(params)
              : completions.create(params)) {
        return reply.statusCode() + reply.headers().toString() + read(reply.body());
      }
    };
  }

  private static Poster anthropic(AnthropicClient client) {
    return body -> {
      var params = MessageCreateParams.builder().model("m").maxTokens(9).addUserMessage(body);
      var messages = client.messages().withRawResponse();
      try (var reply =
          body.contains("stream")
              ? messages.createStreaming(params.build())
              : messages.create(params.build())) {
        return reply.statusCode() + reply.headers().toString() + read(reply.body());
      }
    };
  }

  private Poster langChain(dev.langchain4j.http.client.HttpClient client) {
    return body -> {
      var request = dev.langchain4j.http.client.HttpRequest.builder().method(HttpMethod.POST);
      var reply = client.execute(request.url(url).body(body).build());
      return reply.statusCode() + new String(reply.bodyBytes(), UTF_8);
    };
  }

  private static String read(InputStream body) throws IOException {
    try (body) {
      return new String(body.readAllBytes(), ISO_8859_1);
    }
  }
}
