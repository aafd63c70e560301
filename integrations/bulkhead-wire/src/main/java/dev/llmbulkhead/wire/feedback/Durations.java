package dev.llmbulkhead.wire.feedback;

import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads times as providers write them: {@code 12ms}, {@code 20m52.666s}, {@code 1.5}. */
final class Durations {
  private static final int MAX_CHARS = 64;

  /** As seconds this is 31 years, so a larger bare number is a time since 1970. */
  private static final double EPOCH_SECONDS = 1e9;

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
  static @Nullable Duration parse(String written, String bareUnit) {
    // By hand, as this runs for most replies.
    String text = written.toLowerCase(Locale.ROOT);
    if (text.isEmpty() || text.length() > MAX_CHARS) {
      return null;
    }
    double nanos = 0;
    for (int at = 0; at < text.length(); ) {
      int numberEnd = endOfNumber(text, at);
      int unitEnd = numberEnd;
      while (unitEnd < text.length() && !isDigit(text.charAt(unitEnd))) {
        unitEnd++;
      }
      String unit = text.substring(numberEnd, unitEnd).strip();
      double each = nanosIn(unit.isEmpty() && numberEnd == text.length() ? bareUnit : unit);
      if (numberEnd == at || each == 0) {
        return atStartOf(text);
      }
      nanos += Double.parseDouble(text.substring(at, numberEnd)) * each;
      at = unitEnd;
    }
    return Duration.ofNanos(Math.round(nanos));
  }

  /** Says whether the text is a number with no unit, and too small to be a point in time. */
  static boolean isBareSpan(String text) {
    return isNumber(text) && Double.parseDouble(text) < EPOCH_SECONDS;
  }

  /** Reads a date of HTTP or RFC 3339, or seconds or a finer unit since 1970; else gives null. */
  static @Nullable Instant instant(String text, String bareUnit) {
    if (isNumber(text)) {
      double number = Double.parseDouble(text);
      if (number < (bareUnit.equals("ms") ? 1000 * EPOCH_SECONDS : EPOCH_SECONDS)) {
        return null;
      }
      double millis = number * 1000;
      while (millis >= 1e6 * EPOCH_SECONDS) {
        millis /= 1000;
      }
      return Instant.ofEpochMilli(Math.round(millis));
    }
    try {
      if (text.indexOf(':') < 0) {
        return null;
      }
      return isDigit(text.charAt(0)) && text.indexOf('-') == 4
          ? Instant.parse(text.replace(" UTC", "Z").replace(' ', 'T'))
          : DateTimeFormatter.RFC_1123_DATE_TIME.parse(text, Instant::from);
    } catch (DateTimeException notADate) {
      return null;
    }
  }

  /** Returns the first span that is above zero, or else a zero if there is one. */
  static @Nullable Duration firstPositive(@Nullable Duration first, @Nullable Duration second) {
    return first == null || (first.isZero() && second != null) ? second : first;
  }

  private static boolean isNumber(String text) {
    return !text.isEmpty() && text.length() <= MAX_CHARS && endOfNumber(text, 0) == text.length();
  }

  private static int endOfNumber(String text, int from) {
    int end = endOfDigits(text, from);
    boolean fraction = end > from && text.startsWith(".", end);
    return fraction ? endOfDigits(text, end + 1) : end;
  }

  private static int endOfDigits(String text, int from) {
    int end = from;
    while (end < text.length() && isDigit(text.charAt(end))) {
      end++;
    }
    return end;
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }

  private static double nanosIn(String unit) {
    return switch (unit) {
      case "d" -> 86_400e9;
      case "h" -> 3_600e9;
      case "m" -> 60e9;
      case "s" -> 1e9;
      case "ms" -> 1e6;
      case "us", "µs" -> 1e3;
      case "ns" -> 1;
      default -> 0;
    };
  }
}
