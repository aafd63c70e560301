package dev.llmbulkhead.wire.feedback;

import dev.llmbulkhead.quota.Feedback;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeFormatter;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A reply's headers, by lower-case name. A value that cannot be read counts as absent. */
final class ReplyHeaders {
  private static final int MAX_VALUE_CHARS = 64;

  /** A proxy may join a repeated header with commas; the first value stands. */
  private static final Pattern COUNT = Pattern.compile("(\\d{1,18})(?:\\.\\d*)?\\s*(?:,.*)?");

  private final Map<String, String> values = new HashMap<>();

  ReplyHeaders(Map<String, ? extends List<String>> headers) {
    headers.forEach(
        (name, all) -> {
          // HttpURLConnection lists the status line under a null name.
          String value = name == null || all == null || all.isEmpty() ? null : all.getFirst();
          if (value != null && value.length() <= MAX_VALUE_CHARS) {
            values.putIfAbsent(name.toLowerCase(Locale.ROOT), value.strip());
          }
        });
  }

  boolean has(String name) {
    return values.containsKey(name);
  }

  String text(String name) {
    return values.getOrDefault(name, "");
  }

  /** Returns a figure, or {@link Feedback#UNKNOWN}, as for the -1 that Azure may send. */
  long count(String name) {
    if (!has(name)) {
      return Feedback.UNKNOWN;
    }
    Matcher count = COUNT.matcher(text(name));
    return count.matches() ? Long.parseLong(count.group(1)) : Feedback.UNKNOWN;
  }

  /** Reads a span such as {@code 6m0s}, a bare number of {@code unit}, or a time to wait for. */
  @Nullable Duration span(String name, String unit) {
    if (!has(name)) {
      return null;
    }
    Duration span = Durations.parse(text(name), unit);
    Instant until = span == null ? instant(text(name)) : null;
    if (until == null) {
      return span;
    }
    // The provider's own clock, where it gives it, is free of our clock's error.
    Instant sent = instant(text("date"));
    Duration left = Duration.between(sent == null ? Instant.now() : sent, until);
    return left.isNegative() ? Duration.ZERO : left;
  }

  private static @Nullable Instant instant(String text) {
    if (text.isEmpty()) {
      return null;
    }
    try {
      return OffsetDateTime.parse(
              text,
              text.contains(" ")
                  ? DateTimeFormatter.RFC_1123_DATE_TIME
                  : DateTimeFormatter.ISO_OFFSET_DATE_TIME)
          .toInstant();
    } catch (DateTimeException _) {
      return null;
    }
  }
}
