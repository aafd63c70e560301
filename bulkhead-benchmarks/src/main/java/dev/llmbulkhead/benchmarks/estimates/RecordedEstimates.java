package dev.llmbulkhead.benchmarks.estimates;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.ReplyReader;
import dev.llmbulkhead.wire.WireRequest;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToDoubleFunction;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** Estimates against what providers billed, for recorded calls in their order. */
public final class RecordedEstimates implements Experiment {
  private static final double TARGET = 0.46;

  /**
   * One call, with each estimate's error as a share of the billed input.
   *
   * @param opaque whether it has input that is not text in the request
   */
  private record Replayed(boolean heldOut, boolean opaque, double byRules, double byDefault) {}

  @Override
  public String title() {
    return "Estimates of recorded calls";
  }

  @Override
  public String description() {
    return """
    Every recorded call whose reply states its usage is replayed in the file's order, through a bulkhead with default
    settings for each host. Each is estimated first, and then ends as its reply did. Cells are the **median / 90th
    percentile** of the error, as a share of the billed input. "Rules alone" is the same estimator with nothing learned.
    "Opaque" calls have media, encrypted reasoning, hosted tools or state on the server.

    The calls are test recordings of pydantic/pydantic-ai (MIT) and traceloop/openllmetry (Apache-2.0), split by a hash of
    the test that they come from. Give the gzipped JSON lines as `-Dbench.exchanges=FILE`.
    [Estimates](estimates.md#on-recorded-calls) says what was fitted on which part, and what bounds the result.
    """;
  }

  @Override
  public int order() {
    return 31;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    var table = new Table("Part", "Calls", "Count", "Rules alone", "**Default**", "Target");
    String file = System.getProperty("bench.exchanges", "");
    if (file.isEmpty()) {
      return table.note("No recordings were given.");
    }
    List<Replayed> calls = replay(Path.of(file));
    for (boolean heldOut : new boolean[] {true, false}) {
      String name = heldOut ? "Held out" : "Fitted on";
      List<Replayed> part = calls.stream().filter(call -> call.heldOut == heldOut).toList();
      String verdict =
          "90th percentile at most %s: %s"
              .formatted(
                  Table.percent(TARGET, 0),
                  Table.verdict(percentile(90, part, Replayed::byDefault) <= TARGET));
      row(table, name, "All", part, heldOut ? verdict : "");
      row(table, name, "Text only", part.stream().filter(call -> !call.opaque).toList(), "");
      row(table, name, "Opaque", part.stream().filter(Replayed::opaque).toList(), "");
    }
    return table;
  }

  private static void row(Table table, String part, String kind, List<Replayed> calls, String aim) {
    table.row(
        part,
        kind,
        calls.size(),
        errors(calls, Replayed::byRules),
        errors(calls, Replayed::byDefault),
        aim);
  }

  private static String errors(List<Replayed> calls, ToDoubleFunction<Replayed> error) {
    return Table.percent(percentile(50, calls, error), 1)
        + " / "
        + Table.percent(percentile(90, calls, error), 0);
  }

  private static double percentile(int at, List<Replayed> calls, ToDoubleFunction<Replayed> error) {
    double[] sorted = calls.stream().mapToDouble(error).sorted().toArray();
    return sorted.length == 0 ? Double.NaN : sorted[sorted.length * at / 100];
  }

  private static List<Replayed> replay(Path file) throws IOException {
    Map<String, LlmBulkhead> byHost = new HashMap<>();
    List<Replayed> calls = new ArrayList<>();
    try (var in = new GZIPInputStream(Files.newInputStream(file))) {
      for (String line : new String(in.readAllBytes(), UTF_8).lines().toList()) {
        JsonNode exchange = JsonMapper.shared().readTree(line);
        URI uri = URI.create(exchange.get("url").asString());
        LlmBulkhead bulkhead =
            byHost.computeIfAbsent(uri.getHost(), host -> LlmBulkhead.builder(host, 1).build());
        Endpoint.of("POST", uri)
            .flatMap(endpoint -> replay(exchange, endpoint, bulkhead))
            .ifPresent(calls::add);
      }
    }
    return calls;
  }

  private static Optional<Replayed> replay(
      JsonNode exchange, Endpoint endpoint, LlmBulkhead bulkhead) {
    WireRequest call = endpoint.read(exchange.get("request").toString().getBytes(UTF_8));
    ReplyReader reply = call.readReply(exchange.get("status").asInt(), Map.of());
    reply.accept(exchange.get("response").asString().getBytes(UTF_8));
    reply.end();
    TokenUsage billed = reply.finalUsage().orElse(null);
    if (billed == null) {
      return Optional.empty();
    }
    LlmRequest request = call.request();
    long byRules = TokenEstimator.modelAware().inputTokens(request, request.model().orElse(""));
    long byDefault = bulkhead.estimate(request).input();
    try (Permit permit = bulkhead.acquire(request).orElseThrow()) {
      reply.takeServed().ifPresent(permit::feedback);
      permit.release(billed);
    }
    return Optional.of(
        new Replayed(
            (exchange.at("/source/path").asString("").hashCode() & 1) == 1,
            isOpaque(request),
            Math.abs((double) byRules / billed.input() - 1),
            Math.abs((double) byDefault / billed.input() - 1)));
  }

  private static boolean isOpaque(LlmRequest request) {
    return !request.references().isEmpty()
        || request.hasHostedTools()
        || request.messages().stream().anyMatch(message -> isOpaque(message.blocks()));
  }

  private static boolean isOpaque(List<Block> blocks) {
    return blocks.stream()
        .anyMatch(
            block ->
                block instanceof Block.ToolResult result
                    ? isOpaque(result.content())
                    : block instanceof Block.Opaque media
                        && !media.type().equals(Block.Opaque.SIGNATURE));
  }
}
