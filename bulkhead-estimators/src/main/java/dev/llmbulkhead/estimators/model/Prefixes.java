package dev.llmbulkhead.estimators.model;

import java.util.Comparator;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/**
 * Values by the start of a model's name, found inside an id as people write it: {@code
 * us.anthropic.claude-sonnet-4-5-20250929-v1:0}, {@code anthropic/claude-sonnet-4.5}, {@code
 * ft:gpt-4o-mini:acme::x1}, or a deployment called {@code prod_GPT-4o}.
 *
 * <p>Letter case is ignored, and all separators are alike; one before a number may be left out.
 * Filled once, then only read.
 */
public final class Prefixes<V> {
  private static final Pattern SEPARATOR =
      Pattern.compile("%3a|%2f|[^\\p{L}\\p{N}]|(?<=\\p{L})(?=\\d)");

  private final Map<String, V> longestFirst =
      new TreeMap<>(
          Comparator.comparingInt(String::length)
              .reversed()
              .thenComparing(Comparator.naturalOrder()));

  /** Gives {@code value} to the models that start with any of these prefixes. */
  public void add(V value, String... prefixes) {
    for (String prefix : prefixes) {
      longestFirst.put(canonical(prefix), value);
    }
  }

  /**
   * Returns the value for the first word of the id at which a prefix starts, and there for the
   * longest prefix. The first, because what follows a model's name is the user's to choose.
   */
  public Optional<V> find(String id) {
    String name = canonical(id);
    int word = 0;
    do {
      for (Map.Entry<String, V> entry : longestFirst.entrySet()) {
        if (name.startsWith(entry.getKey(), word)
            && !splitsNumber(name, word + entry.getKey().length())) {
          return Optional.of(entry.getValue());
        }
      }
      word = name.indexOf('-', word) + 1;
    } while (word > 0);
    return Optional.empty();
  }

  /** {@code gpt-4.1} is no prefix of {@code gpt-4-1106-preview}. */
  private static boolean splitsNumber(String name, int end) {
    return end < name.length()
        && Character.isDigit(name.charAt(end - 1))
        && Character.isDigit(name.charAt(end));
  }

  private static String canonical(String id) {
    return SEPARATOR.matcher(id.strip().toLowerCase(Locale.ROOT)).replaceAll("-");
  }
}
