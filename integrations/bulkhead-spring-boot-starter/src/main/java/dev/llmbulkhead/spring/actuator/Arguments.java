package dev.llmbulkhead.spring.actuator;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.spring.config.Names;
import dev.llmbulkhead.spring.config.Values;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads an operation's arguments. They come as text, since Actuator's own 400 gives no reason. */
final class Arguments {
  private Arguments() {}

  static @Nullable Long count(@Nullable String text) {
    return text == null ? null : Values.count("a count", text);
  }

  static @Nullable Integer smallCount(@Nullable String text) {
    Long count = count(text);
    if (count != null && count != count.intValue()) {
      throw new IllegalArgumentException("a count is " + text + ", which is too large");
    }
    return count == null ? null : count.intValue();
  }

  static @Nullable Boolean flag(@Nullable String text) {
    if (text != null && !text.matches("(?i)true|false")) {
      throw new IllegalArgumentException("a flag is '" + text + "', but must be true or false");
    }
    return text == null ? null : Boolean.valueOf(text);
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
