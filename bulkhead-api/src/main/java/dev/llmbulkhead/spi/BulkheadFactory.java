package dev.llmbulkhead.spi;

import dev.llmbulkhead.LlmBulkhead;

/** Makes bulkheads. The core provides it. */
public interface BulkheadFactory {
  /** Returns a bulkhead with this configuration. */
  LlmBulkhead create(BulkheadConfig config);
}
