package dev.llmbulkhead.request;

import dev.llmbulkhead.spi.Checks;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a request's free-form parameters say about its output, under the names that providers use.
 * Where several names are given, the largest figure counts.
 *
 * @param maxTokens negative if no parameter sets a cap
 */
record OutputParams(long maxTokens, int choices) {
  /** Keeps choices times the largest token figure within a {@code long}. */
  static final int MAX_CHOICES = 1_000_000;

  private static final OutputParams NONE = new OutputParams(-1, 1);

  static OutputParams of(Map<?, ?> params) {
    if (params.isEmpty()) {
      return NONE;
    }
    long maxTokens = -1;
    long choices = 1;
    for (Map.Entry<?, ?> param : params.entrySet()) {
      Object value = param.getValue();
      switch (String.valueOf(param.getKey()).replace("_", "").toLowerCase(Locale.ROOT)) {
        case "maxtokens",
            "maxcompletiontokens",
            "maxoutputtokens",
            "maxnewtokens",
            "maxtokenstosample",
            "numpredict" ->
            maxTokens = Math.max(maxTokens, figure(value));
        case "n", "candidatecount", "bestof" -> choices = Math.max(choices, figure(value));
        case "generationconfig", "inferenceconfig", "options" -> {
          if (value instanceof Map<?, ?> group) {
            OutputParams inner = of(group);
            maxTokens = Math.max(maxTokens, inner.maxTokens);
            choices = Math.max(choices, inner.choices);
          }
        }
        default -> {}
      }
    }
    return new OutputParams(
        Math.min(maxTokens, Checks.MAX_TOKENS), (int) Math.min(choices, MAX_CHOICES));
  }

  /** Returns a negative figure for "no limit", as Ollama writes it, and for what is no number. */
  private static long figure(@Nullable Object value) {
    double figure =
        switch (value) {
          case Number number -> number.doubleValue();
          case String text when text.matches("\\d{1,30}") -> new BigDecimal(text).doubleValue();
          case null, default -> -1;
        };
    return figure >= 0 ? (long) Math.ceil(figure) : -1;
  }
}
