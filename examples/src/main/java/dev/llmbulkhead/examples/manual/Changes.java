package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.Limits;
import java.time.Duration;

/** The code of {@code docs/limits.md}. */
final class Changes {
  private Changes() {}

  static boolean change(LlmBulkhead bulkhead) {
    Limits wider = bulkhead.limits().nextRevision().withMaxConcurrent(50).withTokenBudget(300_000);
    boolean applied = bulkhead.applyLimits(wider);
    return applied;
  }

  static void shutDown(LlmBulkhead bulkhead) throws InterruptedException {
    bulkhead.close();
    DrainResult result = bulkhead.drain(Duration.ofSeconds(30));
    if (!result.drained()) {
      System.err.println(result.inFlight() + " calls are still running");
    }
  }
}
