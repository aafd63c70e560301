package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.StateId;

/** The snippets of docs/estimates.md. */
final class Estimates {
  private Estimates() {}

  static Reservation estimate(LlmBulkhead bulkhead, LlmRequest request) {
    Reservation reservation = bulkhead.estimate(request);
    return reservation;
  }

  static void served(Call call, String replyModel, String replyId) {
    call.feedback(Feedback.served(replyModel, StateId.response(replyId)));
  }

  static LlmBulkhead settings() {
    TokenEstimator estimator =
        TokenEstimator.builder()
            .charsPerToken("acme-large", 3.2)
            .opaqueBlockTokens("image", 1_500)
            .build();
    LlmBulkhead bulkhead = LlmBulkhead.builder("acme-large-2", 10).estimator(estimator).build();
    return bulkhead;
  }

  static LlmBulkhead adaptive() {
    AdaptiveEstimator estimator = AdaptiveEstimator.create();
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("claude-sonnet-4-6", 10).estimator(estimator).build();
    return bulkhead;
  }
}
