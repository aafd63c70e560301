package dev.llmbulkhead.benchmarks.estimates;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.Endpoint;
import dev.llmbulkhead.wire.ReplyReader;
import dev.llmbulkhead.wire.WireRequest;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Estimates against what providers billed, for recorded calls in their order. */
public final class RecordedEstimates implements Experiment {
  /**
   * One call, with its estimate's error as a share of the billed input.
   *
   * @param opaque whether it has input that is not text in the request
   */
  private record Replayed(boolean heldOut, boolean opaque, double error) {}

  @Override
  public String title() {
    return "Estimates of recorded calls";
  }

  @Override
  public String description() {
    return """
    Test recordings of pydantic/pydantic-ai (MIT) and traceloop/openllmetry (Apache-2.0) are replayed in order, through a
    default bulkhead for each host. Cells are the **median / 90th percentile** of the error against the billed input.
    "Opaque" calls have media, encrypted reasoning, hosted tools or state on the server, whose size a request often does not
    tell. Learning and media prices were fitted on one half; the rules for framing draw on both.
    """;
  }

  @Override
  public int order() {
    return 81;
  }

  @Override
  public Table run(Settings settings) throws IOException {
    List<Replayed> calls = replay(settings.data("exchanges", "recorded-exchanges.jsonl.gz"));
    var table = new Table("Half", "Calls", "All", "Text only", "Opaque");
    for (boolean heldOut : new boolean[] {true, false}) {
      List<Replayed> half = calls.stream().filter(call -> call.heldOut == heldOut).toList();
      table.row(
          heldOut ? "Held out" : "Fitted on",
          half.size(),
          errors(half.stream()),
          errors(half.stream().filter(call -> !call.opaque)),
          errors(half.stream().filter(Replayed::opaque)));
    }
    return table;
  }

  private static String errors(Stream<Replayed> calls) {
    return new Errors(calls.mapToDouble(Replayed::error)).medianAnd(90);
  }

  private static List<Replayed> replay(Path file) throws IOException {
    Map<String, LlmBulkhead> byHost = new HashMap<>();
    List<Replayed> calls = new ArrayList<>();
    for (JsonNode exchange : JsonLines.read(file)) {
      URI uri = URI.create(exchange.get("url").asString());
      LlmBulkhead bulkhead =
          byHost.computeIfAbsent(uri.getHost(), host -> LlmBulkhead.builder(host, 1).build());
      Endpoint.of("POST", uri)
          .flatMap(endpoint -> replay(exchange, endpoint, bulkhead))
          .ifPresent(calls::add);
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
    long estimate = bulkhead.estimate(request).input();
    try (Permit permit = bulkhead.acquire(request).orElseThrow()) {
      reply.takeServed().ifPresent(permit::feedback);
      permit.release(billed);
    }
    return Optional.of(
        new Replayed(
            (exchange.at("/source/path").asString("").hashCode() & 1) == 1,
            isOpaque(request),
            Errors.of(estimate, billed.input())));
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
