package dev.llmbulkhead.estimators;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.llmbulkhead.estimate.TokenEstimator;
import dev.llmbulkhead.estimators.learn.Weigher;
import dev.llmbulkhead.estimators.model.Catalogue;
import dev.llmbulkhead.estimators.model.ModelProfile;
import dev.llmbulkhead.estimators.model.Prefixes;
import dev.llmbulkhead.estimators.text.TextCounter;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.EstimatorProvider.Settings;
import java.lang.System.Logger.Level;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Finds a model's profile, as the user's settings amend it, and weighs requests by it. */
final class ModelAwareEstimator implements TokenEstimator {
  /** A gateway's clients choose the ids, so both their number and their length are bounded. */
  private static final int MOST_IDS = 1024;

  private static final int LONGEST_ID = 512;

  private record Resolved(String id, RequestWeigher weigher) {}

  private final Settings settings;
  private final Prefixes<UnaryOperator<TextCounter>> ownCounters = new Prefixes<>();
  private final Cache<String, Resolved> byId =
      Caffeine.newBuilder().maximumSize(MOST_IDS).executor(Runnable::run).build();
  private final Set<String> noticed = ConcurrentHashMap.newKeySet();
  private final AtomicBoolean counterFailed = new AtomicBoolean();

  /** Most estimators see one id. Read without synchronisation, which an immutable value allows. */
  private @Nullable Resolved first;

  ModelAwareEstimator(Settings settings) {
    this.settings = settings;
    settings
        .charsPerToken()
        .forEach(
            (prefix, ratio) ->
                ownCounters.add(model -> (text, share) -> text.length() / ratio, prefix));
    settings.textCounters().keySet().stream()
        .filter(prefix -> !prefix.isEmpty())
        .forEach(prefix -> ownCounters.add(exactly(prefix).orElseThrow(), prefix));
  }

  @Override
  public long inputTokens(LlmRequest request, String model) {
    double tokens =
        weigher(model).tokens(request, Weigher.Guesses.IGNORED) + request.extraInputTokens();
    return Math.min((long) tokens, Checks.MAX_TOKENS);
  }

  RequestWeigher weigher(String model) {
    Resolved resolved = first;
    if (resolved != null && resolved.id().equals(model)) {
      return resolved.weigher();
    }
    String id = model.length() <= LONGEST_ID ? model : model.substring(0, LONGEST_ID);
    resolved = byId.getIfPresent(id);
    if (resolved == null) {
      // Outside the cache's lock, since it may call the user's code.
      resolved = new Resolved(id, resolve(id));
      byId.put(id, resolved);
      if (first == null) {
        first = resolved;
      }
    }
    return resolved.weigher();
  }

  private RequestWeigher resolve(String id) {
    Optional<ModelProfile> known = Catalogue.find(id);
    Optional<UnaryOperator<TextCounter>> own = ownCounters.find(id).or(() -> exactly(""));
    if (known.isEmpty() && own.isEmpty()) {
      noticeUnknown(id);
    }
    ModelProfile profile = known.orElse(Catalogue.cautious());
    return new RequestWeigher(
        own.map(counter -> profile.withText(counter.apply(profile.text()))).orElse(profile),
        settings,
        known.orElse(null),
        own.isPresent());
  }

  /** Returns what puts the user's counter for this prefix in front of a built-in one. */
  private Optional<UnaryOperator<TextCounter>> exactly(String prefix) {
    return Optional.ofNullable(settings.textCounters().get(prefix))
        .map(counter -> builtIn -> (text, share) -> count(text, share, counter, builtIn));
  }

  /** JTokkit, for one, throws on a prompt that holds a special token: that must not fail a call. */
  private double count(
      String text, double share, ToLongFunction<String> counter, TextCounter builtIn) {
    try {
      return (double) Checks.tokens("a text's count", counter.applyAsLong(text));
    } catch (RuntimeException e) {
      if (counterFailed.compareAndSet(false, true)) {
        // Not the exception itself, whose message may quote the prompt.
        warn("A text counter failed with " + e.getClass().getName() + "; such texts are weighed");
      }
      return builtIn.tokens(text, share);
    }
  }

  private void noticeUnknown(String id) {
    if (noticed.size() >= MOST_IDS || !noticed.add(id.strip().toLowerCase(Locale.ROOT))) {
      return;
    }
    String printable = '"' + id.replaceAll("[\\p{Cc}\\p{Zl}\\p{Zp}]", "?") + '"';
    Consumer<String> callback = settings.onUnknownModel();
    if (callback == null) {
      warn(
          "Unknown model "
              + printable
              + " gets a cautious estimate until its replies show more; see"
              + " TokenEstimator.builder()");
      return;
    }
    try {
      callback.accept(id);
    } catch (RuntimeException e) {
      warn("The callback for unknown model " + printable + " threw " + e);
    }
  }

  private static void warn(String message) {
    System.getLogger("dev.llmbulkhead.estimate").log(Level.WARNING, message);
  }
}
