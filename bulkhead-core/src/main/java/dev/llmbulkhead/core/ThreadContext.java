package dev.llmbulkhead.core;

import org.jspecify.annotations.Nullable;

/** What one thread is doing inside one bulkhead. */
final class ThreadContext {
  /** The call whose callback is running. */
  @Nullable Ticket call;

  /** How many listener calls are under way. */
  int listening;
}
