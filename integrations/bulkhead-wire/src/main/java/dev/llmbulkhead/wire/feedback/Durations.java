package dev.llmbulkhead.wire.feedback;

import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads spans of time as providers write them: {@code 12ms}, {@code 20m52.666s}, {@code 1.5}. */
final class Durations {
  private static final Pattern PART =
      Pattern.compile("\\G(\\d+(?:\\.\\d+)?) ?(ms|[uµ]s|ns|[dhms]|$)");

  /** In a sentence, a unit may be a word. A number with any other word after it is no span. */
  private static final Pattern SPOKEN_PART =
      Pattern.compile(
          "\\G(?:,? (?:and )?)?(\\d{1,12}(?:\\.\\d{1,12})?) ?"
              + "(?:(ms|milli(?:second)?s?)|(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?))(?![a-z])");

  private Durations() {}

  /** Reads the span that lower-case prose starts with, such as {@code 2 minutes}, or gives null. */
  static @Nullable Duration atStartOf(String prose) {
    Matcher part = SPOKEN_PART.matcher(prose);
    if (!part.find()) {
      return null;
    }
    double nanos = 0;
    do {
      String unit = part.group(2) != null ? "ms" : part.group(3).substring(0, 1);
      nanos += Double.parseDouble(part.group(1)) * nanosIn(unit);
    } while (part.find());
    return Duration.ofNanos(Math.round(nanos));
  }

  /** Returns null for anything else. A bare number is of {@code bareUnit}. */
  static @Nullable Duration parse(String text, String bareUnit) {
    Matcher part = PART.matcher(text.toLowerCase(Locale.ROOT));
    double nanos = 0;
    while (part.find()) {
      String unit = part.group(2).isEmpty() ? bareUnit : part.group(2);
      nanos += Double.parseDouble(part.group(1)) * nanosIn(unit);
      if (part.end() == text.length()) {
        return Duration.ofNanos(Math.round(nanos));
      }
    }
    return null;
  }

  private static double nanosIn(String unit) {
    return switch (unit) {
      case "d" -> 86_400e9;
      case "h" -> 3_600e9;
      case "m" -> 60e9;
      case "s" -> 1e9;
      case "ms" -> 1e6;
      case "ns" -> 1;
      default -> 1e3;
    };
  }
}
