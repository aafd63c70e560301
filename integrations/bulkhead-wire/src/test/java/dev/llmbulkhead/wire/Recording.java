package dev.llmbulkhead.wire;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.llmbulkhead.TokenUsage;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** An exchange with a provider. */
record Recording(
    int line,
    URI uri,
    JsonNode request,
    int status,
    Map<String, List<String>> headers,
    String response) {
  static final JsonMapper JSON = new JsonMapper();

  /** Returns the samples that we wrote from the providers' documents. Their figures are made up. */
  static List<Recording> own() {
    List<Recording> samples = new ArrayList<>();
    for (JsonNode sample :
        JSON.readTree(Recording.class.getResourceAsStream("/own-exchanges.json"))) {
      boolean streamed = sample.has("events");
      ObjectNode whole = ((ObjectNode) sample).put("status", sample.path("status").asInt(200));
      whole
          .withObjectProperty("headers")
          .put("content-type", streamed ? "text/event-stream" : "application/json");
      String[] events =
          sample
              .path("events")
              .valueStream()
              .map(event -> event.isString() ? event.asString() : event.toString())
              .toArray(String[]::new);
      whole.put("response", streamed ? Replies.sse(events) : sample.get("reply").toPrettyString());
      samples.add(of(samples.size() + 1, whole));
    }
    return samples;
  }

  /** Returns real ones, from the file that {@code -Dexchanges} names. */
  static List<Recording> all() throws IOException {
    Path file =
        Path.of(
            System.getProperty("exchanges", "../../../shared/data/recorded-exchanges.jsonl.gz"));
    assumeTrue(
        Files.exists(file),
        "No recordings of real exchanges: name a file of them with -Dexchanges");
    try (var lines =
        new BufferedReader(
            new InputStreamReader(new GZIPInputStream(Files.newInputStream(file)), UTF_8))) {
      int[] line = {0};
      return lines.lines().map(text -> of(++line[0], JSON.readTree(text))).toList();
    }
  }

  private static Recording of(int line, JsonNode json) {
    Map<String, List<String>> headers = new HashMap<>();
    json.get("headers").forEachEntry((name, value) -> headers.put(name, List.of(value.asString())));
    return new Recording(
        line,
        URI.create(json.get("url").asString()),
        json.get("request"),
        json.get("status").asInt(),
        headers,
        json.get("response").asString());
  }

  /** Returns the request, read; nothing if it runs no model. */
  Optional<WireRequest> call() {
    return Endpoint.of("POST", uri).map(endpoint -> endpoint.read(JSON.writeValueAsBytes(request)));
  }

  boolean isEventStream() {
    return headers.get("content-type").getFirst().startsWith("text/event-stream");
  }

  /** Returns the reply, or each event's data. */
  List<String> texts() {
    return isEventStream()
        ? response
            .lines()
            .filter(l -> l.startsWith("data:"))
            .map(l -> l.substring(5).strip())
            .toList()
        : List.of(response);
  }

  List<JsonNode> documents() {
    return texts().stream().filter(text -> !text.equals("[DONE]")).map(JSON::readTree).toList();
  }

  @Override
  public String toString() {
    return "line " + line + ", " + uri;
  }

  /** Works the usage out apart from the reader: from whole trees, and by the provider's total. */
  Optional<TokenUsage> statedUsage() {
    ObjectNode u = JSON.createObjectNode();
    for (JsonNode document : documents()) {
      for (String path :
          List.of(
              "/message/usage", "/response/usage", "/x_groq/usage", "/usage", "/usageMetadata")) {
        if (document.at(path) instanceof ObjectNode found) {
          if (found.has("totalTokenCount")) {
            u.removeAll();
          }
          u.setAll(found);
        }
      }
    }
    JsonNode last = documents().getLast();
    if (last.has("eval_count")) {
      return Optional.of(TokenUsage.of(sum(last, "/prompt_eval_count"), sum(last, "/eval_count")));
    }
    if (u.isEmpty()) {
      return Optional.empty();
    }
    long total = sum(u, "/total_tokens", "/totalTokenCount", "/totalTokens");
    long read =
        sum(
            u,
            "/prompt_tokens_details/cached_tokens",
            "/input_tokens_details/cached_tokens",
            "/num_cached_tokens",
            "/cachedContentTokenCount",
            "/cacheReadInputTokens",
            "/cache_read_input_tokens");
    long write =
        sum(
            u,
            "/prompt_tokens_details/cache_write_tokens",
            "/input_tokens_details/cache_write_tokens",
            "/cacheWriteInputTokens",
            "/cache_creation_input_tokens");
    long input =
        sum(u, "/prompt_tokens", "/input_tokens", "/promptTokenCount", "/toolUsePromptTokenCount");
    if (u.has("outputTokens")) {
      input = total - sum(u, "/outputTokens");
    }
    if (total > 0) {
      return Optional.of(TokenUsage.of(input, total - input).withCache(read, write));
    }
    long output = sum(u, "/output_tokens");
    for (JsonNode iteration : u.path("iterations")) {
      if (!iteration.path("type").asString().equals("message")) {
        input += sum(iteration, "/input_tokens");
        output += sum(iteration, "/output_tokens");
        read += sum(iteration, "/cache_read_input_tokens");
        write += sum(iteration, "/cache_creation_input_tokens");
      }
    }
    return Optional.of(TokenUsage.of(input + read + write, output).withCache(read, write));
  }

  private static long sum(JsonNode node, String... paths) {
    long sum = 0;
    for (String path : paths) {
      sum += node.at(path).asLong(0);
    }
    return sum;
  }
}
