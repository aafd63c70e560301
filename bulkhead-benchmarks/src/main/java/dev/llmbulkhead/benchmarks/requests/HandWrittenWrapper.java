package dev.llmbulkhead.benchmarks.requests;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.github.bucket4j.Bucket;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * An adapter's work, done with other libraries. It is handed the bytes that its client sends and
 * gets, so it pays nothing to reach them.
 */
final class HandWrittenWrapper {
  private static final long BUDGET = 1_000_000_000;
  private static final JsonMapper JSON = new JsonMapper();

  private final byte[] request;
  private final List<byte[]> replyObjects;
  private final Bulkhead slots = Bulkhead.ofDefaults("peer");
  private final Bucket tokens =
      Bucket.builder()
          .addLimit(limit -> limit.capacity(BUDGET).refillGreedy(BUDGET, Duration.ofSeconds(1)))
          .build();

  HandWrittenWrapper(byte[] request, List<byte[]> replyObjects) {
    this.request = request;
    this.replyObjects = replyObjects;
  }

  Object call(Callable<?> client) throws Exception {
    long reserved = textTokens(JSON.readTree(request)) + TimedClient.MAX_TOKENS;
    return slots.executeCallable(
        () -> {
          if (!tokens.tryConsume(reserved)) {
            throw new IllegalStateException("The budget is meant to be ample");
          }
          Object reply = client.call();
          tokens.addTokens(Math.max(1, reserved - used()));
          return reply;
        });
  }

  private static long textTokens(JsonNode node) {
    long count = 0;
    for (String name : List.of("content", "text")) {
      if (node.path(name).isString()) {
        count += node.path(name).asString().length() / 4;
      }
    }
    for (JsonNode child : node) {
      count += child.isContainer() ? textTokens(child) : 0;
    }
    return count;
  }

  /** Most events of a stream hold only text, and need no parsing. */
  private static boolean mayStateUsage(byte[] json) {
    String text = new String(json, ISO_8859_1);
    return text.contains("\"usage\":{") || text.contains("\"usageMetadata\":{");
  }

  private long used() {
    long most = 0;
    for (byte[] json : replyObjects) {
      if (!mayStateUsage(json)) {
        continue;
      }
      JsonNode object = JSON.readTree(json);
      for (JsonNode figure : object.path(object.has("usage") ? "usage" : "usageMetadata")) {
        most = Math.max(most, figure.asLong(0));
      }
    }
    if (most == 0) {
      throw new IllegalStateException("The wrapper has not found the reply's usage");
    }
    return most;
  }
}
