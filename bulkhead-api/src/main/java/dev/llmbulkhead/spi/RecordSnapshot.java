package dev.llmbulkhead.spi;

import java.util.AbstractMap;
import java.util.Collections;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A record given as a request parameter, as a read-only map of copies of its components. */
public final class RecordSnapshot extends AbstractMap<String, @Nullable Object> {
  private final Class<?> type;
  private final Map<String, @Nullable Object> components;

  /** Takes over {@code components}, which nobody may change afterwards. */
  public RecordSnapshot(Class<?> type, Map<String, @Nullable Object> components) {
    this.type = type;
    this.components = Collections.unmodifiableMap(components);
  }

  /** Returns the record's class, which tells it from other records and maps of the same shape. */
  public Class<?> type() {
    return type;
  }

  @Override
  public Set<Entry<String, @Nullable Object>> entrySet() {
    return components.entrySet();
  }
}
