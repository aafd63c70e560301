package dev.llmbulkhead.core.report;

import java.time.Duration;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Names and figures as people read them. */
final class Words {
  private static final Pattern BREAKS = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  private Words() {}

  /** Keeps a name that a caller chose from passing for a line of its own. */
  static String oneLine(String text) {
    return BREAKS.matcher(text).replaceAll("?");
  }

  static String tenant(@Nullable String name) {
    return name == null || name.isEmpty() ? "no tenant" : "tenant '%.100s'".formatted(name);
  }

  static String count(long number, String thing) {
    return number + " " + thing + (number == 1 ? "" : "s");
  }

  static String time(long nanos) {
    Duration time = Duration.ofNanos(nanos);
    if (time.toSeconds() < 120) {
      return String.format(Locale.ROOT, "%.1f s", nanos / 1e9);
    }
    return time.toMinutes() < 120 ? time.toMinutes() + " min" : time.toHours() + " h";
  }
}
