package dev.llmbulkhead.spi;

import dev.llmbulkhead.estimate.TokenEstimator;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Makes the estimators behind the static methods of {@link TokenEstimator}. */
public interface EstimatorProvider {
  /** Returns the provider in use. */
  static EstimatorProvider get() {
    final class Holder {
      static @Nullable EstimatorProvider provider;
    }
    // Providers have no state, so a race that loads two is harmless.
    EstimatorProvider provider = Holder.provider;
    if (provider == null) {
      provider = Services.load(EstimatorProvider.class);
      Holder.provider = provider;
    }
    return provider;
  }

  /** Returns the estimator that divides characters by four. */
  TokenEstimator naive();

  /** Returns the shared model-aware estimator with default settings. */
  TokenEstimator modelAware();

  /** Returns a new model-aware estimator. */
  TokenEstimator modelAware(Settings settings);

  /** Returns what one new bulkhead estimates with, if it was given {@code estimator}. */
  Estimation estimation(TokenEstimator estimator);

  /** An estimator that corrects another. */
  interface Correcting {
    /** Returns the estimator that it corrects. */
    TokenEstimator base();
  }

  /**
   * The checked settings of a model-aware estimator. Keys are in lower case.
   *
   * @param charsPerToken by model prefix
   * @param textCounters by model prefix; the empty prefix stands for every model
   * @param opaqueTokens for blocks of any type
   * @param opaqueTokensByType for blocks of one type
   * @param onUnknownModel null to log
   */
  record Settings(
      Map<String, Double> charsPerToken,
      Map<String, ToLongFunction<String>> textCounters,
      OptionalLong opaqueTokens,
      Map<String, Long> opaqueTokensByType,
      @Nullable Consumer<String> onUnknownModel) {}
}
