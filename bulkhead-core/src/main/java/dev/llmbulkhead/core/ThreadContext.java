package dev.llmbulkhead.core;

/** What one thread is doing inside one bulkhead. */
final class ThreadContext {
  /** How many listener calls are under way. */
  int listening;
}
