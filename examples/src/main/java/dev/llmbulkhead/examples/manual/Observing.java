package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.monitor.BulkheadEvent;

/** The code of {@code docs/observe.md}. */
final class Observing {
  private Observing() {}

  static LlmBulkhead observe() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 20).tokenBudget(100_000).mode(Mode.OBSERVE).build();
    bulkhead.subscribe(
        BulkheadEvent.Bypassed.class, event -> System.out.println(event.rejection().message()));
    return bulkhead;
  }
}
