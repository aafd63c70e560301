package dev.llmbulkhead.benchmarks.requests;

import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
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
  private static final Encoding TOKENIZER =
      Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);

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
        count += TOKENIZER.countTokensOrdinary(node.path(name).asString());
      }
    }
    for (JsonNode child : node) {
      count += child.isContainer() ? textTokens(child) : 0;
    }
    return count;
  }

  private long used() {
    long most = 0;
    for (byte[] json : replyObjects) {
      JsonNode object = JSON.readTree(json);
      for (JsonNode figure : object.path(object.has("usage") ? "usage" : "usageMetadata")) {
        most = Math.max(most, figure.asLong(0));
      }
    }
    return most;
  }
}
