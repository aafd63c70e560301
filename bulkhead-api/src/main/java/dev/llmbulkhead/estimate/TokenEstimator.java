package dev.llmbulkhead.estimate;

import static java.util.Objects.requireNonNull;

import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.EstimatorProvider;
import java.util.HashMap;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Estimates a request's input tokens. The bulkhead adds the output side itself: the request's
 * {@code maxTokens}, or else its own output cap, for each choice.
 *
 * <p>An estimator is called on the caller's thread, by many threads at once, under no lock.
 */
@FunctionalInterface
public interface TokenEstimator {
  /**
   * Returns the request's input tokens, its {@code extraInputTokens} included: from 0 to 10^12.
   *
   * @param request what is about to be sent
   * @param model the request's model if it names one, else the bulkhead's
   */
  long inputTokens(LlmRequest request, String model);

  /** Returns the estimator that takes four characters for a token, and media for nothing. */
  static TokenEstimator naive() {
    return EstimatorProvider.get().naive();
  }

  /**
   * Returns the default estimator. It weighs text by its content for the model's tokenizer, and
   * adds message framing, tools, schemas and media by the provider's rules.
   */
  static TokenEstimator modelAware() {
    return EstimatorProvider.get().modelAware();
  }

  /** Returns a builder of a {@linkplain #modelAware() model-aware} estimator. */
  static Builder builder() {
    return new Builder();
  }

  /**
   * Collects the settings of a model-aware estimator.
   *
   * <p>A model prefix matches at the start of any word of the id, so {@code claude} also matches
   * {@code us.anthropic.claude-sonnet-4-6}. Letter case is ignored and all separators are alike.
   * The longest prefix wins, and any of yours wins over the built-in tables.
   */
  final class Builder {
    private final Map<String, Double> charsPerToken = new HashMap<>();
    private final Map<String, ToLongFunction<String>> textCounters = new HashMap<>();
    private final Map<String, Long> opaqueTokensByType = new HashMap<>();
    private OptionalLong opaqueTokens = OptionalLong.empty();
    private @Nullable Consumer<String> onUnknownModel;

    private Builder() {}

    /** Counts these models' text by one ratio, finite and above 0, instead of weighing it. */
    public Builder charsPerToken(String modelPrefix, double ratio) {
      String prefix = key("modelPrefix", modelPrefix);
      if (!(ratio > 0 && Double.isFinite(ratio))) {
        throw Checks.invalid("charsPerToken of " + modelPrefix, ratio, "finite and above 0");
      }
      textCounters.remove(prefix);
      charsPerToken.put(prefix, ratio);
      return this;
    }

    /**
     * Counts every model's text with a real tokenizer. Framing, tools and media are still added.
     *
     * @param counter gives the tokens in a text; if it throws, that text is weighed instead
     */
    public Builder textCounter(ToLongFunction<String> counter) {
      textCounters.put("", requireNonNull(counter, "counter"));
      return this;
    }

    /** Like {@link #textCounter(ToLongFunction)}, for these models only. */
    public Builder textCounter(String modelPrefix, ToLongFunction<String> counter) {
      String prefix = key("modelPrefix", modelPrefix);
      textCounters.put(prefix, requireNonNull(counter, "counter"));
      charsPerToken.remove(prefix);
      return this;
    }

    /** Charges this for each opaque block, instead of the provider's formula. */
    public Builder opaqueBlockTokens(long tokens) {
      opaqueTokens = OptionalLong.of(Checks.tokens("opaqueBlockTokens", tokens));
      return this;
    }

    /** Charges this for each opaque block of one type; it wins over the figure for all types. */
    public Builder opaqueBlockTokens(String type, long tokens) {
      opaqueTokensByType.put(
          key("type", type), Checks.tokens("opaqueBlockTokens of " + type, tokens));
      return this;
    }

    /**
     * Is told, once, the id of each model that the estimator does not know, which gets a cautious
     * estimate. By default that is logged as a warning. What the callback throws is logged too.
     */
    public Builder onUnknownModel(Consumer<String> callback) {
      onUnknownModel = requireNonNull(callback, "callback");
      return this;
    }

    /** Returns the estimator. */
    public TokenEstimator build() {
      return EstimatorProvider.get()
          .modelAware(
              new EstimatorProvider.Settings(
                  Map.copyOf(charsPerToken),
                  Map.copyOf(textCounters),
                  opaqueTokens,
                  Map.copyOf(opaqueTokensByType),
                  onUnknownModel));
    }

    private static String key(String setting, String name) {
      return Checks.notBlank(setting, name).strip().toLowerCase(Locale.ROOT);
    }
  }
}
