package com.example.app;

import module dev.llmbulkhead;
import module java.base;

/** Makes one call that needs every module behind the API. */
public class QuickStart {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("claude-sonnet-4", 10)
            .tokenBudget(200_000)
            .estimator(AdaptiveEstimator.create())
            .maxQueue(20)
            .queueTimeout(Duration.ofSeconds(5))
            .deduplicate()
            .build();
    LlmRequest request =
        LlmRequest.builder().user("Summarise this").param("temperature", 0).maxTokens(1024).build();

    String answer =
        bulkhead.run(
            request,
            call -> {
              call.reportUsage(TokenUsage.of(12, 34));
              return "answered with " + bulkhead.stats().inFlight() + " in flight";
            });

    System.out.println(answer + ", then " + bulkhead.stats().inFlightTokens() + " tokens held");
  }
}
