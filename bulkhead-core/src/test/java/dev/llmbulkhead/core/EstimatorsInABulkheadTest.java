package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.request.LlmRequest;
import org.junit.jupiter.api.Test;

class EstimatorsInABulkheadTest {
  private static final LlmRequest REQUEST = LlmRequest.builder().user("word ".repeat(500)).build();

  private final AdaptiveEstimator estimator = AdaptiveEstimator.create();
  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder("gpt-4o", 1).estimator(estimator).build();

  @Test
  void theModelAndOutputCapHoldWithAnyEstimator() {
    LlmBulkhead custom =
        LlmBulkhead.builder("four", 1)
            .estimator((_, model) -> model.length())
            .outputCap(50)
            .build();

    assertThat(custom.estimate(REQUEST)).isEqualTo(Reservation.of(4, 50));
    assertThat(custom.estimate(REQUEST.toBuilder().model("seventh").choices(3).build()))
        .isEqualTo(Reservation.of(7, 150));
  }

  @Test
  void aBulkheadFeedsItsAdaptiveEstimator() {
    long real = Math.round(1.4 * bulkhead.estimate(REQUEST).input());
    for (int i = 0; i < 20; i++) {
      bulkhead.run(REQUEST, call -> call.reportUsage(TokenUsage.of(real, 10)));
    }

    assertThat(bulkhead.estimate(REQUEST).input()).isEqualTo(real);
  }

  @Test
  void missingOrPartialUsageTeachesNothing() {
    bulkhead.run(REQUEST, _ -> "no usage");
    bulkhead.run(REQUEST, call -> call.reportUsage(TokenUsage.of(0, 10)));
    assertThatIllegalStateException()
        .isThrownBy(
            () ->
                bulkhead.run(
                    REQUEST,
                    call -> {
                      call.reportUsage(TokenUsage.of(900, 1));
                      throw new IllegalStateException("the stream broke");
                    }));

    assertThat(estimator.corrections()).isEmpty();
  }
}
