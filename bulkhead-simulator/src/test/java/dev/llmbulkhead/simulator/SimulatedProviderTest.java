package dev.llmbulkhead.simulator;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.llmbulkhead.simulator.ReceivedCall.Outcome;
import dev.llmbulkhead.simulator.quota.Limit;
import dev.llmbulkhead.simulator.quota.QuotaJudge;
import dev.llmbulkhead.simulator.quota.QuotaRule;
import dev.llmbulkhead.simulator.wire.Json;
import java.io.ByteArrayInputStream;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

class SimulatedProviderTest {
  private static final String CHAT = "/v1/chat/completions";
  private static final String MESSAGES = "/v1/messages?beta=true";
  private static final String HELLO = "'messages':[{'role':'user','content':'Hello there'}]";
  private static final String PLAIN = "{" + HELLO + ",'max_tokens':100}";
  private static final String STREAMED = "{" + HELLO + ",'stream':true}";

  private final HttpClient client = HttpClient.newHttpClient();
  private SimulatedProvider provider = SimulatedProvider.start();

  @AfterEach
  void stop() {
    provider.close();
    client.shutdownNow();
  }

  private void restart(SimulatedProvider.Builder builder) {
    provider.close();
    provider = builder.start();
  }

  private HttpRequest.Builder request(String path, String json) {
    return HttpRequest.newBuilder(provider.uri().resolve(path))
        .POST(BodyPublishers.ofString(json.replace('\'', '"')));
  }

  private HttpResponse<String> post(String path, String json) throws Exception {
    return client.send(request(path, json).build(), BodyHandlers.ofString());
  }

  private CompletableFuture<HttpResponse<String>> postAsync(String json) {
    return client.sendAsync(request(CHAT, json).build(), BodyHandlers.ofString());
  }

  private static List<JsonNode> events(HttpResponse<String> response) {
    return response
        .body()
        .lines()
        .filter(line -> line.startsWith("data: {"))
        .map(line -> Json.parse(line.substring(6)))
        .toList();
  }

  @Test
  void answersChatWithinTheCapAndRecordsAChunkedRequest() throws Exception {
    String body = "{\"max_tokens\":3,\"messages\":[{\"role\":\"user\",\"content\":\"é x\"}]}";
    var request =
        request(CHAT, "")
            .header("X-Tenant", "acme")
            .POST(
                BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body.getBytes(UTF_8))));
    JsonNode reply = Json.parse(client.send(request.build(), BodyHandlers.ofString()).body());

    assertThat(reply.at("/choices/0/message/content").asString()).isEqualTo("So the ship");
    assertThat(reply.at("/choices/0/finish_reason").asString()).isEqualTo("length");
    assertThat(reply.at("/usage/total_tokens").asInt()).isEqualTo(2 + 7 + 3);
    assertThat(provider.awaitCall(1).headers().get("x-tenant")).isEqualTo("acme");
    assertThat(provider.awaitCall(1).body()).isEqualTo(body);
  }

  @Test
  void streamsChatUsageOnlyWhenAsked() throws Exception {
    assertThat(post(CHAT, STREAMED).body()).doesNotContain("usage").endsWith("data: [DONE]\n\n");
    String asking = "{" + HELLO + ",'stream':true,'stream_options':{'include_usage':true}}";
    JsonNode last = events(post(CHAT, asking)).getLast();
    assertThat(last.path("choices")).isEmpty();
    assertThat(last.at("/usage/completion_tokens").asInt()).isEqualTo(20);
  }

  @Test
  void speaksAnthropic() throws Exception {
    assertThat(Json.parse(post(MESSAGES, PLAIN).body()).at("/usage/input_tokens").asInt())
        .isEqualTo(9);
    provider.enqueue(Reply.normal().text("Hi"));
    assertThat(events(post(MESSAGES, STREAMED)))
        .extracting(event -> event.path("type").asString())
        .containsExactly(
            "message_start",
            "content_block_start",
            "ping",
            "content_block_delta",
            "content_block_stop",
            "message_delta",
            "message_stop");
  }

  @Test
  void embedsEachInput() throws Exception {
    JsonNode reply = Json.parse(post("/v1/embeddings", "{'input':['a b','c']}").body());
    assertThat(reply.at("/data/1/embedding")).hasSize(4);
    assertThat(reply.at("/usage/prompt_tokens").asInt()).isEqualTo(3);
  }

  @Test
  void callsTheFirstToolUntilItsResultIsPresent() throws Exception {
    String tools =
        "'tools':[{'function':{'name':'w','parameters':{'properties':{'n':{'type':'integer'}}}}}]";
    JsonNode first = Json.parse(post(CHAT, "{" + HELLO + "," + tools + "}").body());
    assertThat(first.at("/choices/0/message/tool_calls/0/function/arguments").asString())
        .isEqualTo("{\"n\":1}");
    assertThat(post(CHAT, "{'messages':[{'role':'tool'}]," + tools + "}").body())
        .doesNotContain("tool_calls");
    assertThat(post(MESSAGES, "{" + HELLO + ",'tools':[{'name':'w'}]}").body())
        .contains("tool_use");
    String result = "{'messages':[{'content':[{'type':'tool_result'}]}],'tools':[{'name':'w'}]}";
    assertThat(post(MESSAGES, result).body()).contains("end_turn");
  }

  @Test
  void servesCallsThatGenerateNothingAndRefusesNonsense() throws Exception {
    assertThat(post("/v1/messages/count_tokens", PLAIN).body()).isEqualTo("{\"input_tokens\":9}");
    assertThat(post("/v1/models", "").statusCode()).isEqualTo(200);
    assertThat(post("/elsewhere", "").statusCode()).isEqualTo(404);
    assertThat(post(CHAT, "{").statusCode()).isEqualTo(400);
    assertThat(provider.stats().peakInFlight()).isZero();
  }

  @Test
  void throttlesPastItsCapacityWhileAThousandCallsAreHeld() throws Exception {
    restart(SimulatedProvider.builder().capacity(1000));
    provider.replyWith(call -> call.id() <= 1000 ? Reply.normal().held() : Reply.normal());
    var held = Stream.generate(() -> postAsync(PLAIN)).limit(1000).toList();
    provider.awaitCalls(1000);

    assertThat(post(CHAT, PLAIN).statusCode()).isEqualTo(429);
    provider.releaseAll();

    assertThat(held).allMatch(reply -> reply.join().statusCode() == 200);
    assertThat(provider.stats())
        .isEqualTo(new ProviderStats(1001, 1000, 1, 1, 0, 0, 0, 1000, 0, 109_000, 9000, 20_000));
  }

  @Test
  void releasesAStreamChunkByChunkAndNoticesTheClientLeave() throws Exception {
    provider.enqueue(Reply.normal().heldAfterChunks(1));
    try (var lines = client.send(request(CHAT, STREAMED).build(), BodyHandlers.ofLines()).body()) {
      var data = lines.filter(line -> !line.isEmpty()).iterator();
      assertThat(data.next()).contains("assistant");
      assertThat(data.next()).contains("So");
      provider.awaitCall(1).releaseChunks(1);
      assertThat(data.next()).contains(" the");
    }
    assertThat(provider.awaitCall(1).awaitEnd()).isEqualTo(Outcome.DISCONNECTED);
    assertThat(provider.stats().outputTokens()).isEqualTo(2);
    assertThat(provider.stats().inFlight()).isZero();
  }

  @Test
  void dropsConnections() throws Exception {
    var midway = Reply.normal().droppedAfterChunks(2);
    provider.enqueue(Reply.dropped(), midway, midway);
    assertThatIOException().isThrownBy(() -> post(CHAT, PLAIN));
    assertThatIOException().isThrownBy(() -> post(CHAT, PLAIN));
    assertThatIOException().isThrownBy(() -> post(CHAT, STREAMED));

    provider.holdAll();
    var held = postAsync(PLAIN);
    provider.awaitCall(4).drop();
    assertThat(held).failsWithin(Duration.ofSeconds(30));
    provider.awaitIdle();
    assertThat(provider.stats().dropped()).isEqualTo(4);
  }

  @Test
  void scriptsAStatus() throws Exception {
    provider.enqueue(Reply.status(529).header("Retry-After", "7"));
    var response = post(MESSAGES, PLAIN);
    assertThat(response.statusCode()).isEqualTo(529);
    assertThat(response.headers().firstValue("retry-after")).contains("7");
    assertThat(response.body()).contains("overloaded_error");
  }

  @Test
  void enforcesAQuotaOverHttp() throws Exception {
    var judge = QuotaJudge.builder(QuotaRule.OPENAI).limit(Limit.TOKENS, 150);
    restart(SimulatedProvider.builder().quota(judge.time(new SimulatedTime()).build()));
    assertThat(post(CHAT, PLAIN).headers().firstValue("x-ratelimit-remaining-tokens"))
        .contains("50");
    assertThat(post(CHAT, PLAIN).body()).contains("Please try again in 20s");
  }

  @Test
  void takesTimeByTokensAndSlowsDownUnderLoad() throws Exception {
    restart(SimulatedProvider.builder().timePerOutputToken(Duration.ofMillis(10)));
    long start = System.nanoTime();
    post(CHAT, PLAIN);
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(200));

    var model =
        new Model(_ -> 0, 0, Duration.ofNanos(50), Duration.ofNanos(1), Duration.ofNanos(10), 4);
    assertThat(model.nanosToRead(100, 4)).isEqualTo(150);
    assertThat(model.nanosToWrite(100, 12)).isEqualTo(3000);
  }
}
