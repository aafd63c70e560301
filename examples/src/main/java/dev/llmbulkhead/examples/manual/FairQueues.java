package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;

/** The code of {@code docs/fair-queue.md}. */
final class FairQueues {
  private FairQueues() {}

  static String fair(LlmRequest request, Client client) throws IOException {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 200)
            .tokenBudget(500_000)
            .admissionClass("paid", ClassLimits.none().withWeight(4))
            .admissionClass("free", ClassLimits.none().withTenantSlots(2))
            .fairQueue(10_000)
            .queueTimeout(Duration.ofSeconds(30))
            .build();

    CallOptions caller = CallOptions.defaults().withClass("free").withTenant("acme");
    return bulkhead.run(request, caller, _ -> client.chat(request), reply -> reply.usage()).text();
  }
}
