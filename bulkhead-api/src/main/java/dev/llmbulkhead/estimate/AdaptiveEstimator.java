package dev.llmbulkhead.estimate;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.AdaptiveProvider;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Services;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An estimator that learns, for each model, by what factor another estimator is off.
 *
 * <p>A bulkhead that uses it feeds it the usage of every completed call. Only the input is
 * corrected, and never {@code extraInputTokens}. Model ids are compared ignoring case. Safe for use
 * by many threads and bulkheads.
 *
 * <p>It learns one factor for each model id: real input over the uncorrected estimate. {@code
 * extraInputTokens} is left out of both, and never scaled. The bulkhead feeds it each call's
 * complete usage; a call that failed midway, reported no input, named state on the server or had
 * hosted tools teaches nothing. All tenants share the factor. {@code observe} feeds it by hand.
 *
 * <p>The factor starts as the median of the first five samples, and then follows a moving average.
 * No later sample moves it by more than 5% at the default smoothing, or 9% at any, so one wild call
 * does little harm.
 */
public interface AdaptiveEstimator extends TokenEstimator {
  /** Returns a new estimator that corrects the default one, with default settings. */
  static AdaptiveEstimator create() {
    return builder().build();
  }

  /** Returns a builder with default settings. */
  static Builder builder() {
    return new Builder();
  }

  /**
   * Learns from a finished call. Usage with an input of 0 teaches nothing.
   *
   * <p>A request that names no model counts for the model that such requests were last estimated
   * for, which is the bulkhead's; before the first such estimate, the last 32 are kept until it.
   * Where bulkheads with different models share this estimator, use {@link #observe(LlmRequest,
   * String, TokenUsage)}.
   */
  void observe(LlmRequest request, TokenUsage usage);

  /** Learns from a finished call to {@code model}. Usage with an input of 0 teaches nothing. */
  void observe(LlmRequest request, String model, TokenUsage usage);

  /** Returns what has been learnt, in the order of the models' ids. */
  List<Correction> corrections();

  /** Forgets what was learnt about one model. */
  void reset(String model);

  /** Forgets all that was learnt. */
  void reset();

  /**
   * What has been learnt about one model.
   *
   * @param model its id, in lower case
   * @param samples how many calls it was learnt from
   * @param factor real input over estimated input, smoothed
   * @param applied what estimates are multiplied by: 1 until there are enough samples, then the
   *     factor within its bounds
   */
  record Correction(String model, long samples, double factor, double applied) {}

  /** Collects the settings of an adaptive estimator. */
  final class Builder {
    private @Nullable TokenEstimator base;
    private double smoothing = 0.2;
    private int minSamples = 5;
    private double minCorrection = 0.5;
    private double maxCorrection = 2;
    private int maxModels = 64;

    private Builder() {}

    /** Sets the estimator to correct. The default is {@link TokenEstimator#modelAware()}. */
    public Builder base(TokenEstimator estimator) {
      base = requireNonNull(estimator, "estimator");
      return this;
    }

    /** Sets the weight of each new sample: above 0 and at most 1. The default is 0.2. */
    public Builder smoothing(double weight) {
      if (!(weight > 0 && weight <= 1)) {
        throw Checks.invalid("smoothing", weight, "above 0 and at most 1");
      }
      smoothing = weight;
      return this;
    }

    /** Sets how many samples a model needs before it is corrected. The default is 5. */
    public Builder minSamples(int samples) {
      minSamples = Checks.atLeast("minSamples", samples, 1);
      return this;
    }

    /** Sets the bounds of the applied factor. The defaults are 0.5 and 2. */
    public Builder correctionRange(double min, double max) {
      if (!(min > 0 && min <= max && Double.isFinite(max))) {
        throw Checks.invalid(
            "correctionRange", min + " to " + max, "finite, above 0 and in rising order");
      }
      minCorrection = min;
      maxCorrection = max;
      return this;
    }

    /** Sets how many models are remembered: those in most use. The default is 64. */
    public Builder maxModels(int models) {
      maxModels = Checks.atLeast("maxModels", models, 1);
      return this;
    }

    /** Returns an estimator that has learnt nothing yet. */
    public AdaptiveEstimator build() {
      return Services.load(AdaptiveProvider.class)
          .create(
              new AdaptiveProvider.Settings(
                  base != null ? base : TokenEstimator.modelAware(),
                  smoothing,
                  minSamples,
                  minCorrection,
                  maxCorrection,
                  maxModels));
    }
  }
}
