package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;

/** The code of {@code docs/classes.md}. */
final class Classes {
  private Classes() {}

  static LlmBulkhead build() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 40)
            .tokenBudget(400_000)
            .admissionClass("chat", ClassLimits.none().withSlotFloor(10).withTokenFloor(80_000))
            .admissionClass("reports", ClassLimits.none().withSlotCeiling(20).withTenantSlots(4))
            .defaultClass("chat")
            .build();
    return bulkhead;
  }

  static String deadline(LlmBulkhead bulkhead, LlmRequest request, Client client)
      throws IOException {
    CallOptions options =
        CallOptions.defaults().withClass("reports").withBorrowDeadline(Duration.ofSeconds(20));
    try {
      return bulkhead.run(request, options, _ -> client.chat(request).text());
    } catch (BorrowDeadlineException e) {
      return "Gave way to other work after " + e.deadline();
    }
  }
}
