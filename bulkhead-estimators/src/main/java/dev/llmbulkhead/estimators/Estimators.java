package dev.llmbulkhead.estimators;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.EstimatorProvider;

/** The module's entry point, which the API finds as a service. */
public final class Estimators implements EstimatorProvider {
  /** For the service loader. */
  public Estimators() {}

  @Override
  public TokenEstimator naive() {
    return Estimators::naiveTokens;
  }

  @Override
  public TokenEstimator modelAware() {
    return naive();
  }

  @Override
  public TokenEstimator modelAware(Settings settings) {
    return naive();
  }

  private static long naiveTokens(LlmRequest request, String model) {
    long tokens = Math.ceilDiv(request.textLength(), 4) + request.extraInputTokens();
    return Math.min(tokens, Checks.MAX_TOKENS);
  }
}
