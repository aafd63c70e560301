package com.example.app;

import module dev.llmbulkhead;
import module java.base;

/** Tries each feature that needs --enable-preview, and prints a line about it. */
public class ScopedFeatures {
  public static void main(String[] args) throws Exception {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 2)
            .admissionClass("chat", ClassLimits.none().withSlotFloor(1))
            .build();
    LlmRequest request = LlmRequest.builder().user("Hello").build();
    CallOptions defaults = CallOptions.defaults();

    attempt(
        () ->
            bulkhead.run(request, defaults.withBorrowDeadline(Duration.ofMinutes(1)), _ -> "ran"));
    attempt(() -> bulkhead.batch(List.of(request), item -> item).run((_, _) -> "ran").getFirst());
    System.out.println(bulkhead.stats().inFlight() + " in flight");
  }

  private static void attempt(Callable<String> feature) throws Exception {
    try {
      System.out.println(feature.call());
    } catch (UnsupportedOperationException e) {
      System.out.println(e.getMessage());
    }
  }
}
