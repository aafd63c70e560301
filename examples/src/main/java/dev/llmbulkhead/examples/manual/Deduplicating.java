package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;

/** The code of {@code docs/deduplication.md}. */
final class Deduplicating {
  private Deduplicating() {}

  static String dedup(LlmRequest request, Client client) throws IOException {
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 20).deduplicate().build();

    CallOptions options = CallOptions.defaults().withTenant("acme").withDedupScope("summary-text");
    return bulkhead.run(request, options, _ -> client.chat(request).text());
  }
}
