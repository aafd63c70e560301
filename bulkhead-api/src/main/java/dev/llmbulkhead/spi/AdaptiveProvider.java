package dev.llmbulkhead.spi;

import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;

/** Makes the estimators behind {@link AdaptiveEstimator#builder()}. */
public interface AdaptiveProvider {
  /** Returns a new estimator that has learnt nothing. */
  AdaptiveEstimator create(Settings settings);

  /** The checked settings of an {@link AdaptiveEstimator.Builder}. */
  record Settings(
      TokenEstimator base,
      double smoothing,
      int minSamples,
      double minCorrection,
      double maxCorrection,
      int maxModels) {}
}
