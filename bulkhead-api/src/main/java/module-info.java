import org.jspecify.annotations.NullMarked;

/**
 * Admission control for LLM calls. Start at {@link dev.llmbulkhead.LlmBulkhead}.
 *
 * <p>This module holds the API alone. Depend on the {@code bulkhead-core} artifact, which brings it
 * together with its implementation.
 *
 * <h2>How the API grows</h2>
 *
 * <ul>
 *   <li>You may implement {@code BulkheadCallback}, {@code TokenEstimator}, {@code TimeSource},
 *       {@code Registration}, {@code Prices}, {@code SharedLimits}, {@code Gate} and {@code
 *       UsageStore}. They gain only default methods.
 *   <li>You may implement {@code LlmBulkhead}, {@code Call} and {@code Permit} only as wrappers
 *       that forward to ours. They may gain methods, as may all other interfaces.
 *   <li>Snapshots and events may gain fields, so they have no public constructors. Two are equal if
 *       all their figures are.
 *   <li>Enums and sealed types may gain cases, so give a switch over one a default branch.
 * </ul>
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
  exports dev.llmbulkhead.usage;
  exports dev.llmbulkhead.usage.store;
  exports dev.llmbulkhead.spi to
      dev.llmbulkhead.core,
      dev.llmbulkhead.estimators,
      dev.llmbulkhead.adaptive,
      dev.llmbulkhead.dedup;
  exports dev.llmbulkhead.snapshot to
      dev.llmbulkhead.core,
      dev.llmbulkhead.test;

  // Nobody else compiles against these records, but any JSON library may read them.
  opens dev.llmbulkhead.snapshot;

  uses dev.llmbulkhead.spi.AdaptiveProvider;
  uses dev.llmbulkhead.spi.BulkheadFactory;
  uses dev.llmbulkhead.spi.EstimatorProvider;
  uses dev.llmbulkhead.spi.PriceProvider;
}
