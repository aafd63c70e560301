package dev.llmbulkhead.benchmarks.requests;

import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.WireFormat;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Reads a request's body and estimates its tokens. */
@State(Scope.Thread)
public class WireReading implements Comparison {
  private static final int BODIES = 8;
  private static final int BYTES = 100 * 1024;
  private static final JsonMapper JSON = new JsonMapper();

  /** What fills the body. */
  public enum Shape {
    DOCUMENT,
    RUSSIAN_DOCUMENT,
    CONVERSATION,
    AGENT,
    IMAGE
  }

  @Param public Shape shape;

  private final TokenEstimator estimator = TokenEstimator.modelAware();
  private final List<byte[]> bodies = new ArrayList<>();
  private Endpoint endpoint;
  private int turn;

  /** Makes the bodies. */
  @Setup
  public void makeBodies() {
    endpoint =
        Endpoint.of(shape == Shape.AGENT ? WireFormat.ANTHROPIC_MESSAGES : WireFormat.OPENAI_CHAT);
    Random random = new Random(1);
    for (int i = 0; i < BODIES; i++) {
      bodies.add(JSON.writeValueAsBytes(body(random)));
    }
  }

  private Map<String, Object> body(Random random) {
    return switch (shape) {
      case DOCUMENT -> chat(List.of(message("user", Prose.ASCII.text(BYTES, random))));
      case RUSSIAN_DOCUMENT -> chat(List.of(message("user", Prose.CYRILLIC.text(BYTES, random))));
      case CONVERSATION ->
          chat(
              times(
                  200,
                  i ->
                      message(
                          i % 2 == 0 ? "user" : "assistant", Prose.TYPOGRAPHIC.text(480, random))));
      case AGENT ->
          Map.of(
              "model",
              "claude-sonnet-4-5",
              "max_tokens",
              1024,
              "tools",
              times(40, i -> tool(i, random)),
              "messages",
              times(120, i -> i % 2 == 0 ? toolCall(i, random) : toolResult(i - 1, random)));
      case IMAGE -> {
        byte[] image = new byte[BYTES * 3 / 4];
        random.nextBytes(image);
        String url = "data:image/jpeg;base64," + Base64.getEncoder().encodeToString(image);
        yield chat(
            List.of(
                message(
                    "user",
                    List.of(Map.of("type", "image_url", "image_url", Map.of("url", url))))));
      }
    };
  }

  private static Object tool(int i, Random random) {
    return Map.of(
        "name",
        "tool_" + i,
        "description",
        Prose.ASCII.text(150, random),
        "input_schema",
        Prose.ASCII.schema(random));
  }

  private static Object toolCall(int id, Random random) {
    Object input = Map.of("query", Prose.ASCII.text(60, random), "limit", 10);
    return message(
        "assistant",
        List.of(Map.of("type", "tool_use", "id", "call_" + id, "name", "tool_1", "input", input)));
  }

  private static Object toolResult(int id, Random random) {
    String text = Prose.ASCII.text(1100, random);
    return message(
        "user",
        List.of(Map.of("type", "tool_result", "tool_use_id", "call_" + id, "content", text)));
  }

  private static Map<String, Object> chat(List<Object> messages) {
    return Map.of("model", "gpt-4o", "temperature", 0.2, "messages", messages);
  }

  private static Object message(String role, Object content) {
    return Map.of("role", role, "content", content);
  }

  private static List<Object> times(int count, IntFunction<Object> element) {
    return IntStream.range(0, count).mapToObj(element).toList();
  }

  /** From bytes to a figure of input tokens. */
  @Benchmark
  public long readAndEstimate() {
    LlmRequest request = read();
    return estimator.inputTokens(request, request.model().orElseThrow());
  }

  /** From bytes to a request. */
  @Benchmark
  public LlmRequest read() {
    return endpoint.read(nextBody()).request();
  }

  /** From bytes to a tree. */
  @Benchmark
  public JsonNode readTree() {
    return JSON.readTree(nextBody());
  }

  private byte[] nextBody() {
    return bodies.get(turn++ & (BODIES - 1));
  }

  @Override
  public String title() {
    return "Reading a request body";
  }

  @Override
  public String description() {
    return """
    Each operation reads one of 8 made-up bodies of about 100 KB with `Endpoint.read`, and estimates
    its input with the default estimator. The peer only parses, with one shared `JsonMapper`.
    """;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        row("One English document", Shape.DOCUMENT),
        row("One Russian document", Shape.RUSSIAN_DOCUMENT),
        row("200 messages", Shape.CONVERSATION),
        row("40 tools and 60 tool calls", Shape.AGENT),
        row("One inline image", Shape.IMAGE));
  }

  private static Row row(String work, Shape shape) {
    return Row.of(work, "readAndEstimate")
        .param("shape", shape)
        .against("Jackson `readTree`", "readTree", Target.timeWithin(1.5));
  }
}
