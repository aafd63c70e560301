package dev.llmbulkhead.springweb;

import java.lang.reflect.Field;
import java.util.Optional;
import org.springframework.util.ReflectionUtils;

/** Reads what Spring's clients have no getter for. */
final class Fields {
  private Fields() {}

  /** Returns nothing if the field is null, missing or out of reach. */
  static Optional<Object> read(Object owner, String name) {
    Field field = ReflectionUtils.findField(owner.getClass(), name);
    return field != null && field.trySetAccessible()
        ? Optional.ofNullable(ReflectionUtils.getField(field, owner))
        : Optional.empty();
  }
}
