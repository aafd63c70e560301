package dev.llmbulkhead.spring.config;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.Comparator.comparing;
import static java.util.Comparator.comparingInt;

import dev.llmbulkhead.spring.ai.DefaultTarget;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/** Finds the name of the bulkhead that covers a model. The order of the properties is no matter. */
final class ModelRoutes {
  private static final System.Logger LOG = System.getLogger(ModelRoutes.class.getName());

  /** An application may let its own callers name the model, so what is remembered is bounded. */
  private static final int MAX_WARNINGS = 100;

  private static final int MAX_QUOTED_CHARS = 100;

  private static final Comparator<String> NARROWEST_FIRST =
      comparing((String pattern) -> pattern.contains("*"))
          .thenComparing(comparingInt((String p) -> p.replace("*", "").length()).reversed())
          .thenComparing(Comparator.naturalOrder());

  private final Map<String, String> bulkheadByPattern = new TreeMap<>(NARROWEST_FIRST);
  private final Map<String, String> modelByDeployment = new ConcurrentHashMap<>();
  private final Set<String> warnedOf = ConcurrentHashMap.newKeySet();

  void add(String bulkhead, List<String> patterns) {
    for (String pattern : patterns) {
      if (pattern.isBlank()) {
        throw new IllegalArgumentException("models is " + patterns + ", but none may be blank");
      }
      String other = bulkheadByPattern.put(pattern.strip().toLowerCase(Locale.ROOT), bulkhead);
      if (other != null && !other.equals(bulkhead)) {
        throw new IllegalArgumentException(
            "models has '%s', but bulkhead '%s' covers that already".formatted(pattern, other));
      }
    }
  }

  /**
   * Lets an Azure deployment count as its model, and says at start-up if neither is covered.
   *
   * @param isFallback whether it is there to serve calls that were made for another model
   */
  void expect(DefaultTarget target, boolean isFallback) {
    String model = target.model();
    String deployment = target.deployment();
    if (deployment != null && model != null) {
      modelByDeployment.put(deployment, model);
    }
    // Spring AI makes an embedding model whether the application uses it or not.
    String sent = deployment == null && target.isChat() ? model : deployment;
    if (sent != null && !isFallback && !bulkheadByPattern.isEmpty()) {
      bulkheadFor(sent);
    }
  }

  List<String> coveredBy(String bulkhead, List<String> models) {
    return models.stream()
        .filter(
            model -> {
              String pattern = patternFor(model);
              return pattern != null && bulkhead.equals(bulkheadByPattern.get(pattern));
            })
        .toList();
  }

  @Nullable String bulkheadFor(String model) {
    String pattern = patternFor(model);
    String deployed = modelByDeployment.get(model);
    if (deployed != null && (pattern == null || pattern.equals("*"))) {
      pattern = patternFor(deployed);
    }
    if (pattern == null) {
      warnOnce(model.substring(0, Math.min(model.length(), MAX_QUOTED_CHARS)));
      return null;
    }
    return bulkheadByPattern.get(pattern);
  }

  private @Nullable String patternFor(String model) {
    for (String pattern : bulkheadByPattern.keySet()) {
      if (PatternMatchUtils.simpleMatchIgnoreCase(pattern, model)) {
        return pattern;
      }
    }
    return null;
  }

  private void warnOnce(String model) {
    if (warnedOf.size() < MAX_WARNINGS && warnedOf.add(model)) {
      LOG.log(
          WARNING,
          "No bulkhead covers the model \"{0}\", so its calls are sent without admission."
              + " To limit them, add \"{0}\" to llm-bulkhead.bulkheads.NAME.models",
          model.replaceAll("\\p{Cntrl}", " "));
    }
  }
}
