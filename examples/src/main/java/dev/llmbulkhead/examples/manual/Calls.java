package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;

/** The code of {@code docs/calls.md}. */
final class Calls {
  private Calls() {}

  static String run(LlmBulkhead bulkhead, LlmRequest request, Client client) throws IOException {
    try {
      CallOptions options = CallOptions.defaults().withTenant("acme");
      return bulkhead
          .run(request, options, _ -> client.chat(request), reply -> reply.usage())
          .text();
    } catch (BulkheadRejectedException e) {
      return e.rejection().neverFits() ? "That prompt is too large." : "Busy: try again soon.";
    }
  }

  static String acquire(LlmBulkhead bulkhead, LlmRequest request, Client client)
      throws IOException {
    switch (bulkhead.acquire(request)) {
      case Permit permit -> {
        try (permit) {
          var reply = client.chat(request);
          permit.release(reply.usage());
          return reply.text();
        }
      }
      case Rejection no -> {
        return no.message();
      }
    }
  }
}
