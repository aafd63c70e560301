package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;

/** Something else that the application has. */
interface AddOn {
  default void configure(BulkheadBuilder builder) {}

  /** Throws unless it works, once the calls have ended. */
  void verify(LlmBulkhead bulkhead) throws Exception;
}
