package dev.llmbulkhead.benchmarks.requests;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.io.IOException;
import java.lang.reflect.Method;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.infra.BenchmarkParams;
import tools.jackson.databind.json.JsonMapper;

/** A whole call over loopback through the JDK's client, bare and protected. */
@State(Scope.Thread)
public class AdaptedCall implements Comparison {
  private static final String MODEL = "gpt-4o";
  private static final int MAX_TOKENS = 500;
  private static final int EVENTS = 200;
  private static final long BUDGET = 1_000_000_000;
  private static final Duration WARM_UP = Duration.ofSeconds(6);
  private static final JsonMapper JSON = new JsonMapper();
  private static final String REPLY_START =
      "{\"id\":\"chatcmpl-0123456789abcdefghijklmnopqrs\",\"created\":1790000000,\"model\":\"gpt-4o\",";

  /** The size of the request, and the form of the reply. */
  public enum Shape {
    SMALL(200, false),
    LARGE(100 * 1024, false),
    STREAMED(200, true);

    private final int promptBytes;
    private final boolean streamed;

    Shape(int promptBytes, boolean streamed) {
      this.promptBytes = promptBytes;
      this.streamed = streamed;
    }
  }

  @Param public Shape shape;

  private final LlmBulkhead bulkhead = LlmBulkhead.builder(MODEL, 25).tokenBudget(BUDGET).build();
  private final Bulkhead slots = Bulkhead.ofDefaults("peer");
  private final Bucket tokens =
      Bucket.builder()
          .addLimit(limit -> limit.capacity(BUDGET).refillGreedy(BUDGET, Duration.ofSeconds(1)))
          .build();
  private CannedServer server;
  private HttpClient bare;
  private HttpClient adapted;
  private HttpRequest request;

  /** Starts the server, and makes the clients and the request. */
  @Setup
  public void start(BenchmarkParams run) throws Exception {
    var random = new Random(1);
    server =
        shape.streamed
            ? new CannedServer("text/event-stream", streamedReply(random))
            : new CannedServer("application/json", plainReply(random));
    bare = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    adapted = BulkheadHttpClient.protect(bare, bulkhead);
    Object message = Map.of("role", "user", "content", Prose.ASCII.text(shape.promptBytes, random));
    Object body =
        Map.of(
            "model",
            MODEL,
            "max_tokens",
            MAX_TOKENS,
            "stream",
            shape.streamed,
            "messages",
            List.of(message));
    request =
        HttpRequest.newBuilder(server.uri())
            .header("Authorization", "Bearer key")
            .header("Content-Type", "application/json")
            .POST(BodyPublishers.ofByteArray(JSON.writeValueAsBytes(body)))
            .build();
    warmUp(getClass().getMethod(run.getBenchmark().replaceFirst(".*\\.", "")));
  }

  /** A whole HTTP client takes far longer to compile than the harness's own warm-up lasts. */
  private void warmUp(Method benchmark) throws ReflectiveOperationException {
    for (long start = System.nanoTime(); System.nanoTime() - start < WARM_UP.toNanos(); ) {
      benchmark.invoke(this);
    }
  }

  /** Stops them. */
  @TearDown
  public void stop() throws IOException {
    bare.shutdownNow();
    server.close();
  }

  private String plainReply(Random random) {
    return REPLY_START
        + "\"choices\":[{\"index\":0,\"message\":{\"role\":\"assistant\",\"content\":%s},\"finish_reason\":\"stop\"}],%s}"
            .formatted(JSON.writeValueAsString(Prose.ASCII.text(4 * EVENTS, random)), usage());
  }

  private String streamedReply(Random random) {
    var reply = new StringBuilder();
    for (int i = 1; i <= EVENTS; i++) {
      reply
          .append("data: " + REPLY_START)
          .append(
              "\"choices\":[{\"index\":0,\"delta\":{\"content\":%s},\"finish_reason\":%s}],\"usage\":null}\n\n"
                  .formatted(
                      JSON.writeValueAsString(Prose.ASCII.text(1, random)),
                      i < EVENTS ? "null" : "\"stop\""));
    }
    return reply + "data: " + REPLY_START + "\"choices\":[]," + usage() + "}\n\ndata: [DONE]\n\n";
  }

  private String usage() {
    int input = shape.promptBytes / 4;
    return "\"usage\":{\"prompt_tokens\":%d,\"completion_tokens\":%d,\"total_tokens\":%d}"
        .formatted(input, EVENTS, input + EVENTS);
  }

  /** Through the adapter. */
  @Benchmark
  public String adapter() throws IOException, InterruptedException {
    return call(adapted);
  }

  /** With no protection. */
  @Benchmark
  public String bareClient() throws IOException, InterruptedException {
    return call(bare);
  }

  /** Behind a slot and a bucket, which is charged by the body's length and settled with usage. */
  @Benchmark
  public String resilience4jAndBucket4j() throws Exception {
    return slots.executeCallable(
        () -> {
          long reserved = request.bodyPublisher().orElseThrow().contentLength() / 4 + MAX_TOKENS;
          if (!tokens.tryConsume(reserved)) {
            throw new IllegalStateException("The budget is meant to be ample");
          }
          String last = call(bare);
          tokens.addTokens(reserved - JSON.readTree(last).at("/usage/total_tokens").asLong());
          return last;
        });
  }

  /** Reads the whole reply, and returns its last JSON object. */
  private String call(HttpClient client) throws IOException, InterruptedException {
    if (!shape.streamed) {
      return client.send(request, BodyHandlers.ofString()).body();
    }
    try (Stream<String> lines = client.send(request, BodyHandlers.ofLines()).body()) {
      return lines
          .filter(line -> line.startsWith("data: {"))
          .reduce((_, later) -> later)
          .orElseThrow()
          .substring("data: ".length());
    }
  }

  @Override
  public String title() {
    return "A call through an adapter";
  }

  @Override
  public String description() {
    return """
    Each operation is one blocking call of the JDK's `HttpClient` over loopback, to a server that
    answers at once with 200 tokens and OpenAI's rate-limit headers. The adapter parses and
    estimates the request, and reads the headers and every event. The peers do less: they guess
    from the body's length, and parse only the reply's last object, for its usage.
    """;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        row("Small request", Shape.SMALL),
        row("100 KB request", Shape.LARGE),
        row("Small request, 200 events streamed", Shape.STREAMED));
  }

  private static Row row(String work, Shape shape) {
    return Row.of(work, "adapter")
        .param("shape", shape)
        .against("The bare client", "bareClient")
        .against("Resilience4j + Bucket4j", "resilience4jAndBucket4j");
  }
}
