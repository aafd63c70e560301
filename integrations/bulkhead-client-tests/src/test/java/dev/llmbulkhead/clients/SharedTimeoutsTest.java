package dev.llmbulkhead.clients;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.core.RequestOptions;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.http.Refusals;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.simulator.Reply;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.Stream;
import okhttp3.Interceptor;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Identical calls share a reply, but each keeps its own HTTP timeout. */
class SharedTimeoutsTest extends Scenario {
  private static final String JSON = ChatJson.request(Ask.plain());
  private static final Duration LONG = Duration.ofSeconds(60);
  private static final Duration SHORT = Duration.ofMillis(100);

  private interface TimedClient {
    Object call(Duration timeout) throws Exception;
  }

  SharedTimeoutsTest() {
    super(Clients.JDK);
  }

  @ParameterizedTest
  @EnumSource(names = {"JDK", "JDK_ASYNC", "OKHTTP", "OPENAI", "ANTHROPIC"})
  void aFollowerWithTimeLeftStartsAgain(Clients kind) throws Exception {
    use(slots(1).maxQueue(2).deduplicate());
    TimedClient timed = timed(kind);
    timed.call(LONG);
    // The JDK times only the wait for the headers. The others are made to time out in the body.
    boolean inBody = kind != Clients.JDK && kind != Clients.JDK_ASYNC;
    provider.enqueue(inBody ? Reply.normal().heldAfterChunks(1) : Reply.normal().held());
    Future<Object> leader;
    Future<Object> follower;

    try (Permit _ = takeSlot()) {
      leader = start(timed, SHORT.multipliedBy(5));
      awaitPending(1);
      follower = start(timed, LONG);
      await("a follower", () -> bulkhead.stats().dedup().followers() == 1);
    }

    assertTimesOut(leader);
    assertThat(follower.get().toString()).contains(TEXT);
  }

  @ParameterizedTest
  @EnumSource(names = {"JDK", "JDK_ASYNC", "OKHTTP", "OPENAI", "ANTHROPIC"})
  void followersOfAStalledLeaderTimeOut(Clients kind) throws Exception {
    use(slots(1).deduplicate());
    TimedClient timed = timed(kind);
    provider.holdAll();
    Future<Object> leader = start(timed, LONG);
    provider.awaitCall(1);

    List<Future<Object>> followers = Stream.generate(() -> start(timed, SHORT)).limit(10).toList();

    followers.forEach(SharedTimeoutsTest::assertTimesOut);
    provider.releaseAll();
    assertThat(leader.get().toString()).contains(TEXT);
    assertThat(provider.calls()).hasSize(1);
  }

  @Test
  void aFollowerOfAReplyThatStallsHalfwayTimesOut() throws Exception {
    use(slots(1).deduplicate());
    TimedClient timed = timed(Clients.JDK);
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    Future<Object> leader = start(timed, LONG);
    provider.awaitCall(1);

    assertTimesOut(start(timed, SHORT));

    provider.releaseAll();
    assertThat(leader.get().toString()).contains(TEXT);
  }

  @ParameterizedTest
  @EnumSource(
      names = {"JDK", "OKHTTP", "OPENAI", "REST_CLIENT", "REST_CLIENT_FACTORY", "WEB_CLIENT"})
  void aFollowerOutlivesALeaderThatIsCancelledHalfway(Clients kind) throws Exception {
    use(slots(1).maxQueue(1).deduplicate());
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    client = kind.open(HttpBulkhead.of(bulkhead), provider.uri(), "key", 0);
    try {
      Answer leader = start(Ask.plain());
      provider.awaitCall(1);
      Answer follower = start(Ask.plain());
      await("a follower", () -> bulkhead.stats().dedup().followers() == 1);

      leader.cancel();

      assertThat(follower.get()).isEqualTo(TEXT);
    } finally {
      client.close();
    }
  }

  private static void assertTimesOut(Future<Object> call) {
    assertThatThrownBy(call::get)
        .satisfies(failure -> assertThat(Refusals.find(failure)).isEmpty())
        .satisfiesAnyOf(
            failure -> assertThat(failure).hasStackTraceContaining("TimeoutException"),
            failure -> assertThat(failure).hasStackTraceContaining("IOException: timeout"));
  }

  private static Future<Object> start(TimedClient client, Duration timeout) {
    var call = new FutureTask<>(() -> client.call(timeout));
    Thread.startVirtualThread(call);
    return call;
  }

  private TimedClient timed(Clients kind) {
    String url = provider.openAiBaseUrl() + "/chat/completions";
    return switch (kind) {
      case OKHTTP -> okHttp(url);
      case OPENAI -> openAi();
      case ANTHROPIC -> anthropic();
      default -> jdk(url, kind == Clients.JDK_ASYNC);
    };
  }

  private TimedClient jdk(String url, boolean async) {
    HttpClient jdk = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
    return timeout -> {
      HttpRequest request =
          HttpRequest.newBuilder(provider.uri().resolve(url))
              .timeout(timeout)
              .POST(BodyPublishers.ofString(JSON))
              .build();
      return async
          ? jdk.sendAsync(request, BodyHandlers.ofString()).get().body()
          : jdk.send(request, BodyHandlers.ofString()).body();
    };
  }

  private TimedClient okHttp(String url) {
    Interceptor admission = BulkheadOkHttp.interceptor(bulkhead);
    OkHttpClient shared = new OkHttpClient.Builder().addInterceptor(admission).build();
    Request request = new Request.Builder().url(url).post(RequestBody.create(JSON, null)).build();
    return timeout -> {
      OkHttpClient okHttp = shared.newBuilder().readTimeout(timeout).build();
      try (Response reply = okHttp.newCall(request).execute()) {
        return reply.body().string();
      }
    };
  }

  private TimedClient openAi() {
    var bare = OpenAIOkHttpClient.builder().baseUrl(provider.openAiBaseUrl()).apiKey("key");
    var chats = BulkheadOpenAi.protect(bare.maxRetries(0).build(), bulkhead).chat().completions();
    var params = ChatCompletionCreateParams.builder().model(Ask.MODEL).addUserMessage("Hi").build();
    return timeout -> chats.create(params, RequestOptions.builder().timeout(timeout).build());
  }

  private TimedClient anthropic() {
    var bare = AnthropicOkHttpClient.builder().baseUrl(provider.uri().toString()).apiKey("key");
    var messages = BulkheadAnthropic.protect(bare.maxRetries(0).build(), bulkhead).messages();
    var params =
        MessageCreateParams.builder().model(Ask.MODEL).maxTokens(9).addUserMessage("Hi").build();
    return timeout ->
        messages.create(
            params, com.anthropic.core.RequestOptions.builder().timeout(timeout).build());
  }
}
