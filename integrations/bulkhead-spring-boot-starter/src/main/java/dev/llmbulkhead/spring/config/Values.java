package dev.llmbulkhead.spring.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads values as people write them, and refuses those that Boot would silently misread. */
public final class Values {
  private static final Pattern COUNT =
      Pattern.compile(
          "([-+]?(?:\\d{1,3}(?:,\\d{3})+|\\d[\\d_ ]*)(?:\\.\\d+)?(?:e\\d{1,2})?) ?([km]?)");

  private Values() {}

  /**
   * Returns a value in a form that Boot binds.
   *
   * @param written the value before its placeholders were resolved
   * @throws IllegalArgumentException if it is missing or unclear
   */
  static String clean(String written, String resolved, Class<?> type) {
    String value = resolved.strip();
    boolean mayBeEmpty =
        Key.isSection(type) || type == String.class || (type == List.class && written.isBlank());
    if (value.isEmpty() && !mayBeEmpty) {
      String cause = written.isBlank() ? "has no value" : "is " + written + ", which is empty";
      throw new IllegalArgumentException(cause + ". Give it a value, or leave it out");
    }
    if (type == Duration.class && value.matches("[-+]?[\\d_.]+") && !value.equals("0")) {
      throw new IllegalArgumentException(
          "is %s, but needs a unit, as in %<ss or %<sms".formatted(value));
    }
    return type == Long.class || type == Integer.class ? plain(value) : resolved;
  }

  /**
   * Reads a whole number, such as 450k.
   *
   * @throws IllegalArgumentException beginning with {@code setting}, if it is none
   */
  public static long count(String setting, String value) {
    try {
      return Long.parseLong(plain(value.strip()));
    } catch (NumberFormatException e) {
      throw new IllegalArgumentException(setting + " is " + value + ", which is too large", e);
    } catch (IllegalArgumentException e) {
      throw new IllegalArgumentException(setting + " " + e.getMessage(), e);
    }
  }

  private static String plain(String value) {
    Matcher parts = COUNT.matcher(value.toLowerCase(Locale.ROOT));
    if (parts.matches()) {
      int zeros = parts.group(2).isEmpty() ? 0 : parts.group(2).equals("k") ? 3 : 6;
      var number = new BigDecimal(parts.group(1).replaceAll("[,_ ]", "")).movePointRight(zeros);
      // 450.000 is a thousand times as much in much of the world, so a fraction needs a multiplier.
      if (number.scale() == 0) {
        return number.toPlainString();
      }
    }
    throw new IllegalArgumentException(
        "is '%s', but must be a whole number, such as 450000, 450_000 or 450k".formatted(value));
  }
}
