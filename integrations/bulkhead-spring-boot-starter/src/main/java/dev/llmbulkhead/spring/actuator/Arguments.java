package dev.llmbulkhead.spring.actuator;

import dev.llmbulkhead.Mode;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.spring.config.Names;
import dev.llmbulkhead.spring.config.Values;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.convert.DurationStyle;

/** Reads an operation's arguments. They come as text, since Actuator's own 400 gives no reason. */
final class Arguments {
  private Arguments() {}

  static @Nullable Long count(String name, @Nullable String text) {
    return text == null ? null : Values.count(name, text);
  }

  static @Nullable Integer smallCount(String name, @Nullable String text) {
    Long count = count(name, text);
    if (count != null && count != count.intValue()) {
      throw new IllegalArgumentException(name + " is " + text + ", which is too large");
    }
    return count == null ? null : count.intValue();
  }

  static @Nullable Boolean flag(String name, @Nullable String text) {
    if (text != null && !text.matches("(?i)true|false")) {
      throw new IllegalArgumentException(name + " is '" + text + "', but must be true or false");
    }
    return text == null ? null : Boolean.valueOf(text);
  }

  /** Reads a limit that an empty text removes. */
  @SuppressWarnings("NullableOptional") // Null is for an argument that is not given.
  static @Nullable OptionalLong countOrNone(String name, @Nullable String text) {
    if (text == null) {
      return null;
    }
    return text.isBlank() ? OptionalLong.empty() : OptionalLong.of(Values.count(name, text));
  }

  static @Nullable Duration time(String name, @Nullable String text) {
    if (text != null && !text.matches("0|\\d{1,9}(ms|s|m|h)|PT[\\d.HMS]{2,20}")) {
      throw new IllegalArgumentException(
          name + " is '" + text + "', but must be a time with its unit, such as 2s or 500ms");
    }
    return text == null ? null : DurationStyle.detectAndParse(text);
  }

  static @Nullable Mode mode(@Nullable String text) {
    if (text != null && !text.matches("(?i)enforce|observe")) {
      throw new IllegalArgumentException("mode is '" + text + "', but must be enforce or observe");
    }
    return text == null ? null : Mode.valueOf(text.toUpperCase(Locale.ROOT));
  }

  /** Splits limits at their commas. An empty text is no limits. */
  static @Nullable List<String> limits(@Nullable String text) {
    if (text == null) {
      return null;
    }
    return text.isBlank() ? List.of() : List.of(text.split(",", -1));
  }

  static String classIn(Limits limits, @Nullable String admissionClass) {
    Set<String> known = limits.classes().keySet();
    return Optional.ofNullable(admissionClass)
        .flatMap(name -> Names.match(name, known))
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "admissionClass is %s, but must be one of %s"
                        .formatted(admissionClass, known)));
  }
}
