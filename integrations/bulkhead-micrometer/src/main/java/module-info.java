import org.jspecify.annotations.NullMarked;

/** Shows a bulkhead to Micrometer. See {@link dev.llmbulkhead.micrometer.BulkheadMetrics}. */
@NullMarked
module dev.llmbulkhead.micrometer {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires transitive micrometer.core;

  exports dev.llmbulkhead.micrometer;
}
