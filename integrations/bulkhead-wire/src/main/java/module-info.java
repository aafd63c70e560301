import org.jspecify.annotations.NullMarked;

/**
 * Reads the HTTP traffic of LLM providers for a bulkhead. Start at {@link
 * dev.llmbulkhead.wire.Endpoint}.
 */
@NullMarked
module dev.llmbulkhead.wire {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires tools.jackson.core;

  exports dev.llmbulkhead.wire;
}
