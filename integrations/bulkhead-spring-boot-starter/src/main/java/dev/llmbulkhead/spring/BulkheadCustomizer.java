package dev.llmbulkhead.spring;

import dev.llmbulkhead.BulkheadBuilder;

/** A bean that sets what properties cannot, such as an estimator. */
@FunctionalInterface
public interface BulkheadCustomizer {
  /** Is called for each bulkhead, after its properties have been applied. */
  void customize(String name, BulkheadBuilder builder);
}
