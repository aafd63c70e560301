package dev.llmbulkhead.adaptive;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.AdaptiveProvider.Settings;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.EstimatorProvider;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Multiplies another estimator's figure by each model's {@link Calibration}. */
final class CorrectingEstimator implements AdaptiveEstimator, EstimatorProvider.Correcting {
  private static final int MOST_EARLY_CALLS = 32;

  private record Call(LlmRequest request, TokenUsage usage) {}

  private final Settings settings;
  private final Cache<String, Calibration> byModel;

  /** The model that a request without one was last estimated for: the bulkhead's. */
  private volatile @Nullable String defaultModel;

  /** Calls without a model that were observed before {@link #defaultModel} was known. */
  private final Deque<Call> early = new ArrayDeque<>();

  CorrectingEstimator(Settings settings) {
    this.settings = settings;
    byModel =
        Caffeine.newBuilder()
            .maximumSize(settings.maxModels())
            // Makes Caffeine count uses from the start, not from when it is half full.
            .initialCapacity(Math.min(settings.maxModels(), 1024))
            .executor(Runnable::run)
            .build();
  }

  @Override
  public TokenEstimator base() {
    return settings.base();
  }

  @Override
  public long inputTokens(LlmRequest request, String model) {
    noteDefault(request, model);
    long uncorrected = settings.base().inputTokens(request, model);
    long extra = request.extraInputTokens();
    Calibration calibration = byModel.getIfPresent(key(model));
    if (calibration == null || uncorrected <= extra) {
      return uncorrected;
    }
    double corrected = Math.max(1, Math.rint((uncorrected - extra) * calibration.applied()));
    return Math.min((long) (corrected + extra), Checks.MAX_TOKENS);
  }

  @Override
  public void observe(LlmRequest request, TokenUsage usage) {
    requireNonNull(usage, "usage");
    String model =
        request.model().isPresent()
            ? request.model().get()
            : defaultModelElseKeep(new Call(request, usage));
    if (model != null) {
      learn(request, model, usage);
    }
  }

  @Override
  public void observe(LlmRequest request, String model, TokenUsage usage) {
    requireNonNull(usage, "usage");
    noteDefault(request, Checks.notBlank("model", model));
    learn(request, model, usage);
  }

  private void learn(LlmRequest request, String model, TokenUsage usage) {
    if (request.messages().isEmpty() && request.textLength() == 0) {
      // An adapter could not read this request, or let go of its prompt while it waited.
      return;
    }
    if (!request.references().isEmpty() || request.hasHostedTools()) {
      // Input that the request does not show says nothing of how its text is counted.
      return;
    }
    long extra = request.extraInputTokens();
    long real = usage.input() - extra;
    long estimated = real <= 0 ? 0 : settings.base().inputTokens(request, model) - extra;
    if (estimated > 0) {
      requireNonNull(byModel.get(key(model), unused -> new Calibration(settings)))
          .add((double) real / estimated);
    }
  }

  private @Nullable String defaultModelElseKeep(Call call) {
    synchronized (early) {
      if (defaultModel == null && call.usage().input() > 0) {
        if (early.size() == MOST_EARLY_CALLS) {
          early.removeFirst();
        }
        early.addLast(call);
      }
      return defaultModel;
    }
  }

  private void noteDefault(LlmRequest request, String model) {
    if (model.equals(defaultModel) || request.model().isPresent()) {
      return;
    }
    List<Call> waiting;
    synchronized (early) {
      defaultModel = model;
      waiting = List.copyOf(early);
      early.clear();
    }
    waiting.forEach(call -> learn(call.request(), model, call.usage()));
  }

  @Override
  public List<Correction> corrections() {
    byModel.cleanUp();
    return byModel.asMap().entrySet().stream()
        .map(entry -> entry.getValue().describe(entry.getKey()))
        .sorted(Comparator.comparing(Correction::model))
        .toList();
  }

  @Override
  public void reset(String model) {
    byModel.invalidate(key(model));
  }

  @Override
  public void reset() {
    synchronized (early) {
      early.clear();
    }
    byModel.invalidateAll();
  }

  private static String key(String model) {
    return model.strip().toLowerCase(Locale.ROOT);
  }
}
