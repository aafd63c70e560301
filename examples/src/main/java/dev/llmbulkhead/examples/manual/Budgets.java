package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;

/** The code of {@code docs/budget.md}. */
final class Budgets {
  private Budgets() {}

  static LlmBulkhead build() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 100).tokenBudget(200_000).highPriorityReserve(40_000).build();
    return bulkhead;
  }

  static void onChunk(Call call, long inputTokens, long generated) {
    long remaining = Math.max(0, call.reservation().maxOutput() - generated);
    call.reportProgress(TokenUsage.of(inputTokens, generated), remaining, 64);
  }
}
