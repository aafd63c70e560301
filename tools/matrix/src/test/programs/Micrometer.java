package com.example.app;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.micrometer.BulkheadMetrics;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;

final class Micrometer implements AddOn {
  @Override
  public void verify(LlmBulkhead bulkhead) {
    var registry = new SimpleMeterRegistry();
    try (BulkheadMetrics metrics = BulkheadMetrics.of(bulkhead)) {
      metrics.bindTo(registry);
      double admitted =
          registry.get("llm.bulkhead.calls.admitted").functionCounters().stream()
              .mapToDouble(FunctionCounter::count)
              .sum();
      App.require(admitted == bulkhead.stats().counters().admitted(), "a meter of the calls");
    }
  }
}
