package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.monitor.BulkheadEvent;

/** The code of {@code docs/events.md}. */
final class Monitoring {
  private Monitoring() {}

  static void listen(LlmBulkhead bulkhead) {
    Registration subscription =
        bulkhead.subscribe(
            BulkheadEvent.Rejected.class, event -> System.out.println(event.rejection().message()));
    subscription.close();
  }
}
