package dev.llmbulkhead.springweb;

import java.lang.reflect.Field;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.springframework.util.ReflectionUtils;

/** Reaches what Spring's clients have no getter or setter for. */
final class Fields {
  private Fields() {}

  /** Returns nothing if the field is null, missing or out of reach. */
  static Optional<Object> read(Object owner, String name) {
    Field field = ReflectionUtils.findField(owner.getClass(), name);
    return field != null && field.trySetAccessible()
        ? Optional.ofNullable(ReflectionUtils.getField(field, owner))
        : Optional.empty();
  }

  /** Reads a field without which a request cannot be kept to its host. */
  static Object required(Object owner, String name) {
    return read(owner, name).orElseThrow(() -> Confinement.unknown(owner));
  }

  /** Changes such a field, and returns its owner. */
  static <T> T replace(T owner, String name, UnaryOperator<Object> change) {
    Object changed = change.apply(required(owner, name));
    Field field = Objects.requireNonNull(ReflectionUtils.findField(owner.getClass(), name));
    field.setAccessible(true);
    ReflectionUtils.setField(field, owner, changed);
    return owner;
  }

  static Object constant(Class<?> type, String name) {
    Field field = Objects.requireNonNull(ReflectionUtils.findField(type, name));
    return Objects.requireNonNull(ReflectionUtils.getField(field, null));
  }
}
