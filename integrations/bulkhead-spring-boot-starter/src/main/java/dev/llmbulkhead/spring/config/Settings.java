package dev.llmbulkhead.spring.config;

import static java.util.stream.Collectors.joining;

import java.lang.reflect.RecordComponent;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;

/** Applies optional settings, and words the library's complaints in terms of properties. */
public final class Settings {
  private static final Pattern JAVA_NAME =
      Pattern.compile(
          Stream.of(
                  BulkheadProperties.class,
                  ClassProperties.class,
                  ClientProperties.class,
                  DeploymentProperties.class,
                  JdbcProperties.class,
                  ModelPriceProperties.class,
                  QuotaProperties.class,
                  RedisProperties.class)
              .flatMap(type -> Stream.of(type.getRecordComponents()))
              .map(RecordComponent::getName)
              .collect(joining("|", "\\b(", ")\\b")));

  /** A wrong value, and the section that it stands in. */
  private static final class InvalidSetting extends IllegalArgumentException {
    private final String section;
    private final String complaint;

    InvalidSetting(String section, String complaint) {
      super(section + ": " + complaint);
      this.section = section;
      this.complaint = complaint;
    }
  }

  private Settings() {}

  /** Returns {@code target} with {@code value}, or unchanged if that is not set. */
  public static <T, V> T with(T target, @Nullable V value, BiFunction<T, V, T> wither) {
    return value == null ? target : wither.apply(target, value);
  }

  static <V> void ifSet(@Nullable V value, Consumer<V> setter) {
    if (value != null) {
      setter.accept(value);
    }
  }

  /** Returns what {@code reader} makes of a section. If it refuses, the error names the section. */
  static <T> T under(String section, Supplier<T> reader) {
    try {
      return reader.get();
    } catch (InvalidSetting inner) {
      throw new InvalidSetting(section + "." + inner.section, inner.complaint);
    } catch (IllegalArgumentException e) {
      throw new InvalidSetting(section, dashed(String.valueOf(e.getMessage())));
    }
  }

  /** Reads each item of a list. If one is refused, the error names it. */
  static <T> void forEach(String list, List<T> items, Consumer<T> reader) {
    for (int i = 0; i < items.size(); i++) {
      T item = items.get(i);
      under(
          list + "[" + i + "]",
          () -> {
            reader.accept(item);
            return item;
          });
    }
  }

  private static String dashed(String complaint) {
    String forProperties =
        complaint
            .replaceFirst("^usageStore", StarterProperties.PREFIX + ".usage-store")
            .replaceFirst(
                "choose the store of .*", "choose redis or jdbc, or memory to accept that");
    return JAVA_NAME
        .matcher(forProperties)
        .replaceAll(name -> DataObjectPropertyName.toDashedForm(name.group()));
  }
}
