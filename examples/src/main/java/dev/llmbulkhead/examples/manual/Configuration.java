package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.LlmBulkhead;
import java.time.Duration;

/** The code of {@code docs/configuration.md}. */
final class Configuration {
  private Configuration() {}

  static LlmBulkhead build() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("claude-sonnet-4", 10)
            .name("support-chat")
            .tokenBudget(200_000)
            .maxQueue(20)
            .queueTimeout(Duration.ofSeconds(5))
            .build();
    return bulkhead;
  }
}
