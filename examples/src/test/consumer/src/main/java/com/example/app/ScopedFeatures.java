package com.example.app;

import module dev.llmbulkhead;
import module java.base;

/** Prints what each feature that forks sees of a scoped value. */
public class ScopedFeatures {
  private static final ScopedValue<String> VALUE = ScopedValue.newInstance();

  public static void main(String[] args) throws Exception {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 2)
            .admissionClass("chat", ClassLimits.none().withSlotFloor(1))
            .build();
    LlmRequest request = LlmRequest.builder().user("Hello").build();
    CallOptions deadline = CallOptions.defaults().withBorrowDeadline(Duration.ofMinutes(1));

    var bound = ScopedValue.where(VALUE, "inherited");
    IO.println(bound.call(() -> bulkhead.run(request, deadline, _ -> VALUE.get())));
    IO.println(
        bound.call(
            () ->
                bulkhead
                    .batch(List.of(request), item -> item)
                    .run((_, _) -> VALUE.get())
                    .getFirst()));
    IO.println(bulkhead.stats().inFlight() + " in flight");
  }
}
