package dev.llmbulkhead.benchmarks.requests;

import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.dedup.RequestKey;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.ToolDefinition;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import tools.jackson.databind.ObjectWriter;
import tools.jackson.databind.SerializationFeature;
import tools.jackson.databind.json.JsonMapper;

/** Builds a request and its dedup key. */
@State(Scope.Thread)
public class DedupKey implements Comparison {
  private static final int PROMPTS = 32;
  private static final int TOOL_BYTES = 400;
  private static final ObjectWriter SORTED =
      new JsonMapper().writer(SerializationFeature.ORDER_MAP_ENTRIES_BY_KEYS);

  /** How a request gives its tools. With tools it also has four other parameters. */
  public enum Tools {
    NONE,
    DEFINITIONS,
    MAPS
  }

  @Param({"1", "100"})
  public int kilobytes;

  @Param public Prose prose;
  @Param public Tools tools;

  private final List<String> prompts = new ArrayList<>();
  private final List<ToolDefinition> definitions = new ArrayList<>();
  private final List<Map<String, Object>> toolMaps = new ArrayList<>();
  private int turn;

  /** Makes the prompts and tools. */
  @Setup
  public void makeInputs() {
    Random random = new Random(1);
    int count = tools == Tools.NONE ? 0 : Math.ceilDiv(kilobytes, 5);
    for (int i = 0; i < count; i++) {
      Map<String, Object> schema = prose.schema(random);
      var tool =
          ToolDefinition.of("tool_" + i, prose.text(60, random), SORTED.writeValueAsString(schema));
      definitions.add(tool);
      Object parameters = tools == Tools.MAPS ? schema : tool.schema();
      toolMaps.add(
          Map.of("name", tool.name(), "description", tool.description(), "parameters", parameters));
    }
    for (int i = 0; i < PROMPTS; i++) {
      prompts.add(prose.text(kilobytes * 1024 - count * TOOL_BYTES, random));
    }
  }

  /** Our key, of a request built for it. */
  @Benchmark
  public @Nullable RequestKey bulkhead() {
    LlmRequest.Builder request =
        LlmRequest.builder().model("gpt-4o").user(nextPrompt()).maxTokens(1024);
    if (tools == Tools.MAPS) {
      request.param("tools", toolMaps);
    } else {
      definitions.forEach(request::tool);
    }
    if (tools != Tools.NONE) {
      request
          .param("temperature", 0.2)
          .param("top_p", 0.9)
          .param("seed", 7)
          .param("stop", List.of("END"));
    }
    return RequestKey.of(request.build(), null, null, "tenant", "enforce");
  }

  /** The usual hand-made key. */
  @Benchmark
  public byte[] jackson() throws NoSuchAlgorithmException {
    Map<String, Object> request = new HashMap<>();
    request.put("model", "gpt-4o");
    request.put("messages", List.of(Map.of("role", "user", "content", nextPrompt())));
    request.put("max_tokens", 1024);
    request.put("tenant", "tenant");
    if (tools != Tools.NONE) {
      request.put("tools", toolMaps);
      request.put("temperature", 0.2);
      request.put("top_p", 0.9);
      request.put("seed", 7);
      request.put("stop", List.of("END"));
    }
    return MessageDigest.getInstance("SHA-256").digest(SORTED.writeValueAsBytes(request));
  }

  private String nextPrompt() {
    return prompts.get(turn++ & (PROMPTS - 1));
  }

  @Override
  public String title() {
    return "Dedup key";
  }

  @Override
  public String description() {
    return """
    Each operation builds a fresh request around one of 32 made-up prompts, and its key. The peer
    builds a map, writes it with one shared Jackson writer that sorts keys, and takes the SHA-256.
    Sizes are in UTF-8. Tools number 1 at 1 KB and 20 at 100 KB, and come with four parameters.
    Tools given as maps are deeply copied when our request is built, which the peer does not do.
    """;
  }

  @Override
  public List<Row> rows() {
    List<Row> rows = new ArrayList<>();
    for (int size : new int[] {1, 100}) {
      rows.add(row(size, "ASCII", Prose.ASCII, Tools.NONE));
      rows.add(row(size, "English with curly quotes", Prose.TYPOGRAPHIC, Tools.NONE));
      rows.add(row(size, "Russian", Prose.CYRILLIC, Tools.NONE));
      rows.add(row(size, "Chinese", Prose.CHINESE, Tools.NONE));
      rows.add(row(size, "tools as JSON text", Prose.ASCII, Tools.DEFINITIONS));
      rows.add(row(size, "tools as maps", Prose.ASCII, Tools.MAPS));
    }
    return rows;
  }

  private static Row row(int kilobytes, String work, Prose prose, Tools tools) {
    return Row.of(kilobytes + " KB, " + work, "bulkhead")
        .param("kilobytes", kilobytes)
        .param("prose", prose)
        .param("tools", tools)
        .against("Jackson + SHA-256", "jackson");
  }
}
