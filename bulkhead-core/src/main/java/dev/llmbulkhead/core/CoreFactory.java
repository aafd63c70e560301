package dev.llmbulkhead.core;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.core.run.RunningCalls;
import dev.llmbulkhead.core.usage.MemoryStore;
import dev.llmbulkhead.spi.BulkheadConfig;
import dev.llmbulkhead.spi.BulkheadFactory;
import dev.llmbulkhead.usage.UsageStore;
import java.util.Map;

/** The service through which the API's builder reaches this module. */
public final class CoreFactory implements BulkheadFactory {
  public CoreFactory() {}

  @Override
  public LlmBulkhead create(BulkheadConfig config) {
    return new Bulkhead(config);
  }

  @Override
  public UsageStore usageStore() {
    return new MemoryStore();
  }

  @Override
  public Map<LlmBulkhead, Call> currentCalls() {
    return RunningCalls.byBulkhead();
  }
}
