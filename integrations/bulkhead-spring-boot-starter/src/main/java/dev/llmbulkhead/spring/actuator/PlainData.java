package dev.llmbulkhead.spring.actuator;

import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Balance;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.RecordComponent;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ReflectionUtils;

/**
 * Turns a snapshot into maps, lists and scalars by its public accessors. So the endpoint shows the
 * same whichever classes implement the snapshot, and whichever JSON library writes it.
 */
final class PlainData {
  private PlainData() {}

  static Map<String, @Nullable Object> fieldsOf(Object snapshot) {
    var fields = new TreeMap<String, @Nullable Object>();
    accessorsOf(snapshot.getClass())
        .forEach(
            each -> fields.put(each.getName(), of(ReflectionUtils.invokeMethod(each, snapshot))));
    if (snapshot instanceof Balance balance) {
      fields.put("left", balance.left());
    }
    return fields;
  }

  private static Stream<Method> accessorsOf(Class<?> type) {
    return type.getInterfaces().length == 0
        ? Stream.of(type.getRecordComponents()).map(RecordComponent::getAccessor)
        : Stream.of(type.getInterfaces()[0].getMethods())
            .filter(m -> Modifier.isAbstract(m.getModifiers()) && m.getParameterCount() == 0);
  }

  private static @Nullable Object of(@Nullable Object value) {
    return switch (value) {
      case null -> null;
      case Optional<?> optional -> of(optional.orElse(null));
      case OptionalInt optional -> optional.isPresent() ? optional.getAsInt() : null;
      case OptionalLong optional -> optional.isPresent() ? optional.getAsLong() : null;
      case OptionalDouble optional -> optional.isPresent() ? optional.getAsDouble() : null;
      case Duration duration -> duration.toString();
      case Instant instant -> instant.toString();
      case Allowance limit -> limit.toString();
      case Enum<?> constant -> constant.name();
      case Collection<?> items -> items.stream().<@Nullable Object>map(PlainData::of).toList();
      case Map<?, ?> map -> {
        var plain = new LinkedHashMap<String, @Nullable Object>();
        map.forEach((key, item) -> plain.put(String.valueOf(of(key)), of(item)));
        yield plain;
      }
      default -> value.getClass().getName().startsWith("java.") ? value : fieldsOf(value);
    };
  }
}
