package dev.llmbulkhead.estimators.learn;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Estimation;
import org.jspecify.annotations.Nullable;

/** An estimator of the user's own, whose figures stand since nobody knows what they include. */
public record AsGiven(TokenEstimator estimator) implements Estimation {
  @Override
  public Reservation estimate(Subject call, boolean ahead) {
    return call.reserving(estimator.inputTokens(call.request(), call.model()));
  }

  @Override
  public boolean learnsFrom(LlmRequest request, String model) {
    return estimator instanceof AdaptiveEstimator;
  }

  @Override
  public void learn(
      Subject call,
      @Nullable Reservation reserved,
      Feedback.@Nullable Served reply,
      TokenUsage usage) {
    if (estimator instanceof AdaptiveEstimator adaptive) {
      adaptive.observe(call.request(), call.model(), usage);
    }
  }
}
