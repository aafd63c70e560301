package dev.llmbulkhead.clients;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.simulator.ReceivedCall;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandler;
import java.net.http.HttpResponse.BodyHandlers;
import java.net.http.HttpResponse.BodySubscribers;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.concurrent.Callable;
import java.util.function.Function;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;

/** Streams that their callers forget to close. Each test drops many, since collecting is slow. */
@SuppressWarnings("MustBeClosedChecker")
class DroppedRepliesTest extends Scenario {
  private static final String JSON = ChatJson.request(Ask.stream());

  DroppedRepliesTest() {
    super(Clients.JDK);
  }

  @Test
  void theJdksAreReleasedOnceCollectedAndNoSooner() throws Exception {
    use(slots(20));
    HttpClient jdk = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);
    HttpRequest request =
        HttpRequest.newBuilder(provider.uri().resolve("/v1/chat/completions"))
            .POST(BodyPublishers.ofString(JSON))
            .build();
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    InputStream keptBytes = jdk.send(request, BodyHandlers.ofInputStream()).body();
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    Iterator<String> keptLines = jdk.send(request, BodyHandlers.ofLines()).body().iterator();
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    BufferedInputStream keptMapped = jdk.send(request, mappedTo(BufferedInputStream::new)).body();

    dropAll(
        3,
        List.of(
            () -> jdk.send(request, BodyHandlers.ofInputStream()),
            () -> jdk.send(request, BodyHandlers.ofInputStream()).body().read(),
            () -> jdk.send(request, BodyHandlers.ofLines()).body().findFirst(),
            () -> jdk.send(request, BodyHandlers.ofPublisher()),
            () -> jdk.send(request, mappedTo(BufferedInputStream::new)).body().read(),
            () -> jdk.sendAsync(request, mappedTo(in -> new InputStreamReader(in, UTF_8))).get(),
            () -> jdk.send(request, mappedTo(in -> new Scanner(in, UTF_8).tokens())),
            () -> jdk.sendAsync(request, BodyHandlers.ofInputStream()).get(),
            () -> jdk.sendAsync(request, BodyHandlers.ofLines()).get()));

    provider.calls().forEach(ReceivedCall::release);
    assertThat(keptBytes).asString(UTF_8).contains("[DONE]");
    assertThat(keptLines).toIterable().contains("data: [DONE]");
    assertThat(keptMapped).asString(UTF_8).contains("[DONE]");
    jdk.shutdownNow();
  }

  private static <T> BodyHandler<T> mappedTo(Function<InputStream, T> mapper) {
    return _ -> BodySubscribers.mapping(BodySubscribers.ofInputStream(), mapper);
  }

  @ParameterizedTest(name = "read ahead for a failover: {0}")
  @ValueSource(booleans = {false, true})
  void theOtherClientsAreReleasedOnceCollected(boolean readAhead) throws Exception {
    use(
        readAhead
            ? slots(20).deployment("a", Deployment.of()).deployment("b", Deployment.of())
            : slots(20));
    HttpBulkhead plain = HttpBulkhead.of(bulkhead);
    HttpBulkhead routes =
        readAhead
            ? plain.withTargets(Map.of("a", DeploymentTarget.own(), "b", DeploymentTarget.own()))
            : plain;
    OpenAIClient openAi =
        BulkheadOpenAi.protect(
            OpenAIOkHttpClient.builder().baseUrl(provider.openAiBaseUrl()).apiKey("key").build(),
            routes);
    AnthropicClient anthropic =
        BulkheadAnthropic.protect(
            AnthropicOkHttpClient.builder().baseUrl(provider.uri().toString()).apiKey("k").build(),
            routes);
    String url = provider.openAiBaseUrl() + "/chat/completions";
    RestClient rest = BulkheadRestClient.protect(RestClient.create(), routes);
    WebClient web = BulkheadWebClient.protect(WebClient.create(), routes);
    var chat = ChatCompletionCreateParams.builder().model(Ask.MODEL).addUserMessage("Hi").build();
    var message =
        MessageCreateParams.builder().model(Ask.MODEL).maxTokens(9).addUserMessage("Hi").build();

    dropAll(
        0,
        List.of(
            () -> openAi.chat().completions().createStreaming(chat),
            () -> openAi.chat().completions().createStreaming(chat).stream().findFirst(),
            () -> openAi.async().chat().completions().createStreaming(chat),
            () -> anthropic.messages().createStreaming(message),
            () -> anthropic.messages().createStreaming(message).stream().findFirst(),
            () -> anthropic.async().messages().createStreaming(message),
            () -> rest.post().uri(url).body(JSON).exchange((_, reply) -> reply.getBody(), false),
            () -> web.post().uri(url).bodyValue(JSON).retrieve().toEntityFlux(String.class).block(),
            () -> okHttpStream(routes)));

    openAi.close();
    anthropic.close();
  }

  private Object okHttpStream(HttpBulkhead routes) throws IOException {
    Request request =
        new Request.Builder()
            .url(provider.openAiBaseUrl() + "/chat/completions")
            .post(RequestBody.create(JSON, null))
            .build();
    return BulkheadOkHttp.protect(new OkHttpClient(), routes).newCall(request).execute();
  }

  private void dropAll(int kept, List<Callable<?>> streams) throws Exception {
    openAll(kept, streams);
    await(
        "the collector",
        () -> {
          System.gc();
          return bulkhead.stats().inFlight() <= kept;
        });
    assertThat(bulkhead.stats().inFlight()).isEqualTo(kept);
  }

  private void openAll(int before, List<Callable<?>> streams) throws Exception {
    List<Object> replies = new ArrayList<>();
    for (Callable<?> stream : streams) {
      provider.enqueue(Reply.normal().heldAfterChunks(2));
      replies.add(stream.call());
      provider.awaitCalls(before + replies.size());
    }
  }
}
