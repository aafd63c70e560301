package dev.llmbulkhead.adaptive;

import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.spi.AdaptiveProvider;

/** The module's entry point, which the API finds as a service. */
public final class Adaptives implements AdaptiveProvider {
  /** For the service loader. */
  public Adaptives() {}

  @Override
  public AdaptiveEstimator create(Settings settings) {
    return new CorrectingEstimator(settings);
  }
}
