package dev.llmbulkhead.estimators;

import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.estimators.learn.AsGiven;
import dev.llmbulkhead.estimators.learn.LearningEstimator;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Estimation;
import dev.llmbulkhead.spi.EstimatorProvider;
import java.util.Map;
import java.util.OptionalLong;

/** The module's entry point, which the API finds as a service. */
public final class Estimators implements EstimatorProvider {
  private static final TokenEstimator MODEL_AWARE =
      new ModelAwareEstimator(
          new Settings(Map.of(), Map.of(), OptionalLong.empty(), Map.of(), null));

  /** For the service loader. */
  public Estimators() {}

  @Override
  public TokenEstimator naive() {
    return Estimators::naiveTokens;
  }

  @Override
  public TokenEstimator modelAware() {
    return MODEL_AWARE;
  }

  @Override
  public TokenEstimator modelAware(Settings settings) {
    return new ModelAwareEstimator(settings);
  }

  @Override
  public Estimation estimation(TokenEstimator estimator) {
    TokenEstimator base = estimator instanceof Correcting outer ? outer.base() : estimator;
    return base instanceof ModelAwareEstimator rules
        ? new LearningEstimator(estimator, rules::weigher)
        : new AsGiven(estimator);
  }

  private static long naiveTokens(LlmRequest request, String model) {
    long tokens = Math.ceilDiv(request.textLength(), 4) + request.extraInputTokens();
    return Math.min(tokens, Checks.MAX_TOKENS);
  }
}
