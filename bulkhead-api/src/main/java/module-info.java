import org.jspecify.annotations.NullMarked;

/**
 * Admission control for LLM calls. Start at {@link dev.llmbulkhead.LlmBulkhead}.
 *
 * <p>This module holds the API alone. Depend on the {@code bulkhead-core} artifact, which brings it
 * together with its implementation.
 */
@NullMarked
module dev.llmbulkhead {
  requires static org.jspecify;

  exports dev.llmbulkhead;
  exports dev.llmbulkhead.batch;
  exports dev.llmbulkhead.estimate;
  exports dev.llmbulkhead.limits;
  exports dev.llmbulkhead.monitor;
  exports dev.llmbulkhead.request;
  exports dev.llmbulkhead.quota;
  exports dev.llmbulkhead.shared;
  exports dev.llmbulkhead.spi to
      dev.llmbulkhead.core,
      dev.llmbulkhead.estimators,
      dev.llmbulkhead.adaptive,
      dev.llmbulkhead.dedup;
  exports dev.llmbulkhead.snapshot to
      dev.llmbulkhead.core;

  // Nobody else compiles against these records, but any JSON library may read them.
  opens dev.llmbulkhead.snapshot;

  uses dev.llmbulkhead.spi.AdaptiveProvider;
  uses dev.llmbulkhead.spi.BulkheadFactory;
  uses dev.llmbulkhead.spi.EstimatorProvider;
}
