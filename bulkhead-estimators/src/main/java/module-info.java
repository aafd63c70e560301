import org.jspecify.annotations.NullMarked;

/** The naive and model-aware token estimators. */
@NullMarked
module dev.llmbulkhead.estimators {
  requires com.github.benmanes.caffeine;
  requires dev.llmbulkhead;
  requires static org.jspecify;

  provides dev.llmbulkhead.spi.EstimatorProvider with
      dev.llmbulkhead.estimators.Estimators;
}
