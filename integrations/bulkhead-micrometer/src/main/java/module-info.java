import org.jspecify.annotations.NullMarked;

/**
 * Shows a bulkhead to Micrometer. See {@link dev.llmbulkhead.micrometer.BulkheadMetrics} and {@link
 * dev.llmbulkhead.micrometer.BulkheadObservations}.
 */
@NullMarked
module dev.llmbulkhead.micrometer {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires transitive micrometer.core;
  requires transitive micrometer.observation;
  requires micrometer.commons;

  exports dev.llmbulkhead.micrometer;
}
