package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** The code of {@code docs/async.md}. */
final class Async {
  private Async() {}

  static CompletableFuture<Client.Reply> async(
      LlmBulkhead bulkhead, LlmRequest request, Client client) {
    CompletableFuture<Client.Reply> reply =
        bulkhead.runAsync(
            request, CallOptions.defaults(), _ -> client.chatAsync(request), Client.Reply::usage);
    return reply;
  }

  static CompletableFuture<Client.Reply> stage(
      LlmBulkhead bulkhead, LlmRequest request, Client client) {
    CompletableFuture<Client.Reply> reply =
        bulkhead.run(
            request, CallOptions.defaults(), _ -> client.chatAsync(request), f -> f.join().usage());
    return reply;
  }

  static void stream(LlmBulkhead bulkhead, LlmRequest request, Client client) {
    try (Stream<Client.Chunk> chunks =
        bulkhead.stream(
            request,
            CallOptions.defaults(),
            _ -> client.chatStream(request),
            Client.Chunk::usage)) {
      chunks.forEach(chunk -> System.out.print(chunk.text()));
    }
  }
}
