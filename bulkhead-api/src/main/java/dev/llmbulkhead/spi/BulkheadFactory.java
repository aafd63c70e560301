package dev.llmbulkhead.spi;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.usage.UsageStore;
import java.util.Map;

/** Makes bulkheads. The core provides it. */
public interface BulkheadFactory {
  /** Returns a bulkhead with this configuration. */
  LlmBulkhead create(BulkheadConfig config);

  /** Implements {@link UsageStore#inMemory}. */
  UsageStore usageStore();

  /** Implements {@link LlmBulkhead#currentCalls}. */
  Map<LlmBulkhead, Call> currentCalls();
}
