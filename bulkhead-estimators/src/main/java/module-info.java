import org.jspecify.annotations.NullMarked;

/** The naive and model-aware token estimators, and the tables of prices. */
@NullMarked
module dev.llmbulkhead.estimators {
  requires com.github.benmanes.caffeine;
  requires dev.llmbulkhead;
  requires static org.jspecify;
  requires tools.jackson.core;

  provides dev.llmbulkhead.spi.EstimatorProvider with
      dev.llmbulkhead.estimators.Estimators;
  provides dev.llmbulkhead.spi.PriceProvider with
      dev.llmbulkhead.estimators.prices.PriceTables;
}
