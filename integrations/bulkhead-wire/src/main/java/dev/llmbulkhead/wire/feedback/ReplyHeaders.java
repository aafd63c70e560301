package dev.llmbulkhead.wire.feedback;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.wire.feedback.Label.Figure;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What a reply's headers say of limits and waits, told by the {@linkplain Label shape of their
 * names}. A value that cannot be read counts as absent.
 */
final class ReplyHeaders {
  private static final int MAX_VALUE_CHARS = 512;

  private record Wait(String text, String unit) {}

  private final Map<String, Series> series = new LinkedHashMap<>();
  private final Map<String, String> clues = new HashMap<>();
  private final List<String> lists = new ArrayList<>(0);
  private final List<Wait> waits = new ArrayList<>(0);
  private @Nullable Instant sent;
  private boolean namesRenewalPeriod;

  ReplyHeaders(Map<String, ? extends List<String>> headers) {
    headers.forEach(
        (name, values) -> {
          // HttpURLConnection lists the status line under a null name.
          Label label = name == null || values == null ? null : Label.of(name);
          if (label != null && label.figure() != Figure.NONE) {
            values.forEach(value -> add(label, value));
            namesRenewalPeriod |= label.figure() == Figure.PERIOD && name.contains("enewal");
          }
        });
    // A policy says what a name counts, and a bare one is matched to a limit that is known by then.
    lists.sort(
        Comparator.comparingInt(list -> list.contains("q=") ? 0 : list.contains("w") ? 2 : 1));
    lists.forEach(this::addList);
  }

  /** Takes a header, or a member of an error that is named like one. */
  void add(Label label, @Nullable String text) {
    if (text == null || text.length() > MAX_VALUE_CHARS) {
      return;
    }
    String value = text.strip();
    switch (label.figure()) {
      case NONE -> {}
      case CLUE -> clues.putIfAbsent(label.series(), value);
      case LIST -> lists.add(value);
      case WAIT -> {
        String unit = requireNonNullElse(label.unit(), "s");
        waits.add(unit.equals("ms") ? 0 : waits.size(), new Wait(value, unit));
      }
      default -> {
        seriesOf(label).add(label.figure(), label.unit(), value);
        if (label.figure() == Figure.LIMIT && value.indexOf(';') > 0) {
          lists.add(value);
        }
      }
    }
  }

  /**
   * Reads the IETF's fields, whose drafts wrote {@code "name";q=100;w=60} and {@code
   * "name";r=5;t=9}, and before that {@code 100;w=60} and {@code limit=100, remaining=5, reset=9}.
   */
  private void addList(String list) {
    for (String item : list.split(",", -1)) {
      Map<String, String> parameters = new HashMap<>();
      String name = "";
      for (String part : item.replace("\"", "").split(";", -1)) {
        int equals = part.indexOf('=');
        if (equals < 0) {
          name = part.strip();
        } else {
          parameters.put(part.substring(0, equals).strip(), part.substring(equals + 1).strip());
        }
      }
      Series target = listedSeries(name, parameters.getOrDefault("qu", ""));
      parameters.forEach((key, value) -> target.add(listedFigure(key), "s", value));
    }
  }

  private Series listedSeries(String name, String quotaUnit) {
    if (name.matches("\\d+")) {
      for (Series known : series.values()) {
        if (known.hasLimit(name)) {
          return known;
        }
      }
    }
    String words = Words.of(quotaUnit + " " + name);
    var label = new Label(Figure.LIST, name, Words.meter(words), Words.period(words), "s");
    Series named = seriesOf(label);
    if (Words.areUnmetered(words)) {
      named.ignore();
    }
    named.add(Figure.LIMIT, null, name.matches("\\d+") ? name : "");
    return named;
  }

  private static Figure listedFigure(String key) {
    return switch (key) {
      case "q", "limit" -> Figure.LIMIT;
      case "r", "a", "remaining" -> Figure.REMAINING;
      case "t", "reset" -> Figure.RESET;
      case "w", "window" -> Figure.PERIOD;
      default -> Figure.NONE;
    };
  }

  private Series seriesOf(Label label) {
    return series.computeIfAbsent(label.series(), name -> new Series(label));
  }

  boolean isAzures() {
    return namesRenewalPeriod || clues.containsKey(Label.AZURE_REGION);
  }

  boolean isGroqs() {
    return clues.containsKey(Label.GROQ_REGION);
  }

  boolean forbidsRetry() {
    return "false".equalsIgnoreCase(clues.get(Label.SHOULD_RETRY));
  }

  /** Returns the tightest limit for each meter and period. */
  List<Limit> limits(Provider provider) {
    var limits = new Limits();
    Limit anthropicTokens = null;
    for (Series one : series.values()) {
      Limit limit = one.toLimit(provider, this);
      if (limit.meter() == Meter.TOKENS && one.isAnthropics()) {
        anthropicTokens = limit;
      } else {
        limits.add(limit);
      }
    }
    if (anthropicTokens != null) {
      // Unless a workspace has a limit of its own, it only repeats the others or their sum.
      long input = limits.amount(Meter.INPUT_TOKENS);
      long output = limits.amount(Meter.OUTPUT_TOKENS);
      long tokens = anthropicTokens.limit();
      if (tokens != UNKNOWN && tokens != input && tokens != output && tokens != input + output) {
        limits.add(anthropicTokens);
      }
    }
    return limits.toList();
  }

  /** Anthropic sends a wait with successes too, where it means nothing. */
  void forgetWaits() {
    waits.clear();
  }

  /** Returns the most exact wait. Azure may write 0 milliseconds beside 1 second. */
  @Nullable Duration retryAfter() {
    Duration found = null;
    for (Wait wait : waits) {
      found = Durations.firstPositive(found, span(wait.text(), wait.unit()));
    }
    return found;
  }

  /** Returns the time until the last spent window ends, for a 429 that states no wait. */
  @Nullable Duration untilReset(Provider provider) {
    Duration longest = null;
    for (Series one : series.values()) {
      Duration reset = one.waitsForReset() ? one.toLimit(provider, this).reset() : null;
      if (reset != null && reset.compareTo(requireNonNullElse(longest, Duration.ZERO)) > 0) {
        longest = reset;
      }
    }
    return longest;
  }

  /** Reads a span such as {@code 6m0s}, a bare number of {@code unit}, or a time to wait for. */
  @Nullable Duration span(String text, String unit) {
    Instant until = Durations.instant(text, unit);
    if (until == null) {
      return Durations.parse(text, unit);
    }
    if (sent == null) {
      // The provider's own clock, where it gives it, is free of our clock's error.
      Instant date = Durations.instant(clues.getOrDefault(Label.DATE, ""), "s");
      sent = date == null ? Instant.now() : date;
    }
    return until.isAfter(sent) ? Duration.between(sent, until) : Duration.ZERO;
  }
}
