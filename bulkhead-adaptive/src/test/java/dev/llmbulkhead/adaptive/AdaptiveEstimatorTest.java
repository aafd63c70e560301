package dev.llmbulkhead.adaptive;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.within;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.AdaptiveEstimator.Correction;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import java.util.Random;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class AdaptiveEstimatorTest {
  private static final String MODEL = "gpt-4o";
  private static final LlmRequest THOUSAND = LlmRequest.builder().user("abcd".repeat(1000)).build();

  private final AdaptiveEstimator estimator = naive().build();

  private static AdaptiveEstimator.Builder naive() {
    return AdaptiveEstimator.builder().base(TokenEstimator.naive());
  }

  private static void teach(AdaptiveEstimator estimator, String model, int calls, long input) {
    for (int i = 0; i < calls; i++) {
      estimator.observe(THOUSAND, model, TokenUsage.of(input, 50));
    }
  }

  @Test
  void aNoisyModelThatCountsFortyPercentMoreIsLearntInTwentyCalls() {
    Random random = new Random(1);
    double[] errors =
        DoubleStream.generate(
                () -> {
                  AdaptiveEstimator learner = AdaptiveEstimator.create();
                  double error = 0;
                  for (int call = 0; call <= 20; call++) {
                    String text = "The ferry leaves at noon. ".repeat(1 + random.nextInt(100));
                    LlmRequest request = LlmRequest.builder().model(MODEL).user(text).build();
                    long real =
                        Math.round(
                            TokenEstimator.modelAware().inputTokens(request, MODEL)
                                * random.nextGaussian(1.4, 0.04));
                    error = Math.abs((double) learner.inputTokens(request, MODEL) / real - 1);
                    learner.observe(request, TokenUsage.of(real, 10));
                  }
                  return error;
                })
            .limit(201)
            .sorted()
            .toArray();

    System.out.printf("median error after 20 calls: %.1f%%%n", 100 * errors[100]);
    assertThat(errors[100]).isLessThanOrEqualTo(0.05);
  }

  @Test
  void nothingIsAppliedBeforeTheFifthSampleAndTheFactorNeverFeedsOnItself() {
    teach(estimator, MODEL, 4, 1500);
    assertThat(estimator.corrections()).containsExactly(new Correction(MODEL, 4, 1.5, 1));
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1000);

    teach(estimator, "GPT-4o", 96, 1500);
    assertThat(estimator.corrections()).containsExactly(new Correction(MODEL, 100, 1.5, 1.5));
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1500);
    assertThat(estimator.inputTokens(THOUSAND, "other")).isEqualTo(1000);
  }

  @Test
  void aRequestWithoutItsPromptTeachesNothing() {
    AdaptiveEstimator learner = AdaptiveEstimator.create();

    learner.observe(LlmRequest.builder().model(MODEL).build(), TokenUsage.of(25_000, 10));

    assertThat(learner.corrections()).isEmpty();
  }

  @Test
  void laterSamplesAreSmoothedAndAChangeIsFollowed() {
    teach(estimator, MODEL, 5, 1000);
    teach(estimator, MODEL, 1, 1100);
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1020);

    teach(estimator, MODEL, 20, 1400);
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isCloseTo(1400, within(20L));
  }

  @ParameterizedTest
  @CsvSource({"5, 0.2, 100000000", "5, 0.2, 1", "1, 0.2, 100000000", "2, 1, 100000000", "1, 1, 1"})
  void oneOutlierAtAnyTimeMovesEstimatesByATenthAtMost(int least, double smoothing, long outlier) {
    for (int when = 0; when < 10; when++) {
      AdaptiveEstimator learner = naive().minSamples(least).smoothing(smoothing).build();
      for (int call = 0; call < 12; call++) {
        teach(learner, MODEL, 1, call == when ? outlier : 1000);
        assertThat(learner.inputTokens(THOUSAND, MODEL)).isBetween(900L, 1100L);
      }
    }
  }

  @Test
  void theAppliedFactorStaysInItsRange() {
    teach(estimator, "high", 50, 3000);
    teach(estimator, "low", 50, 300);

    assertThat(estimator.corrections())
        .containsExactly(new Correction("high", 50, 3, 2), new Correction("low", 50, 0.3, 0.5));
  }

  @Test
  void usageWithoutInputOrARequestWithoutContentTeachesNothing() {
    teach(estimator, MODEL, 10, 0);
    estimator.observe(LlmRequest.builder().build(), MODEL, TokenUsage.of(10, 10));
    estimator.observe(
        THOUSAND.toBuilder().extraInputTokens(99).build(), MODEL, TokenUsage.of(99, 1));

    assertThat(estimator.corrections()).isEmpty();
  }

  @Test
  void extraInputTokensAreNeitherLearntFromNorScaled() {
    LlmRequest request = THOUSAND.toBuilder().extraInputTokens(5000).build();
    for (int i = 0; i < 5; i++) {
      estimator.observe(request, MODEL, TokenUsage.of(6500, 0));
    }

    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1500);
    assertThat(estimator.inputTokens(request, MODEL)).isEqualTo(6500);
  }

  @Test
  void aRequestWithoutAModelTeachesTheModelThatItIsEstimatedFor() {
    for (int i = 0; i < 5; i++) {
      estimator.observe(THOUSAND, TokenUsage.of(1500, 0));
    }
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1500);

    assertThat(estimator.inputTokens(THOUSAND.toBuilder().model("other").build(), "other"))
        .isEqualTo(1000);
    estimator.observe(THOUSAND, TokenUsage.of(1500, 0));
    assertThat(estimator.corrections()).containsExactly(new Correction(MODEL, 6, 1.5, 1.5));
  }

  @Test
  void theModelsInMostUseAreKept() {
    teach(estimator, MODEL, 20, 1500);
    for (int i = 0; i < 500; i++) {
      teach(estimator, "once-" + i, 1, 1000);
    }
    teach(estimator, "late", 30, 1200);

    assertThat(estimator.corrections()).hasSize(64);
    assertThat(estimator.inputTokens(THOUSAND, MODEL)).isEqualTo(1500);
    assertThat(estimator.inputTokens(THOUSAND, "late")).isEqualTo(1200);
  }

  @Test
  void oneModelOrAllCanBeReset() {
    teach(estimator, "a", 5, 1500);
    teach(estimator, "b", 5, 1500);

    estimator.reset("A");
    assertThat(estimator.corrections()).extracting(Correction::model).containsExactly("b");
    estimator.reset();
    assertThat(estimator.inputTokens(THOUSAND, "b")).isEqualTo(1000);
  }

  @Test
  void noSampleIsLostBetweenThreads() {
    IntStream.range(0, 8).parallel().forEach(_ -> teach(estimator, MODEL, 1000, 1500));

    assertThat(estimator.corrections()).containsExactly(new Correction(MODEL, 8000, 1.5, 1.5));
  }

  @Test
  void badSettingsAreRefusedByName() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> naive().smoothing(Double.NaN))
        .withMessageContaining("smoothing is NaN");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> naive().correctionRange(2, 1))
        .withMessageContaining("correctionRange is 2.0 to 1.0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> naive().minSamples(0))
        .withMessageContaining("minSamples is 0");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> naive().maxModels(0))
        .withMessageContaining("maxModels is 0");
  }
}
