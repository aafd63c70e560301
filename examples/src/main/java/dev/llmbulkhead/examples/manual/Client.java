package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Stands for the reader's own LLM client in the manual. */
interface Client {
  Reply chat(LlmRequest request) throws IOException;

  CompletableFuture<Reply> chatAsync(LlmRequest request);

  Stream<Chunk> chatStream(LlmRequest request);

  record Reply(String text, long inputTokens, long outputTokens) {
    TokenUsage usage() {
      return TokenUsage.of(inputTokens, outputTokens);
    }
  }

  record Chunk(String text, TokenUsage usage) {}

  /** The provider answered 429. */
  final class ThrottledException extends IOException {}
}
