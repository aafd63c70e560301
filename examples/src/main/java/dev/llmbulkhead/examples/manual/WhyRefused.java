package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;

/** The code of {@code docs/guides/refused-calls.md}. */
@SuppressWarnings("UnnamedVariable") // The manual is for Java 21.
public class WhyRefused {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50)
            .admissionClass("free", ClassLimits.none().withTenantSlots(1))
            .fairQueue(500)
            .queueTimeout(Duration.ofMillis(100))
            .build();
    LlmRequest request = LlmRequest.builder().user("Hello").build();
    CallOptions acme = CallOptions.defaults().withTenant("acme");

    try (Permit first = bulkhead.acquire(request, acme).orElseThrow()) {
      bulkhead.run(request, acme, call -> "a second call");
    } catch (BulkheadRejectedException refused) {
      Rejection rejection = refused.rejection();
      System.out.println(rejection.reason() + " " + rejection.limit());
      System.out.println(bulkhead.explain());
    }
  }
}
