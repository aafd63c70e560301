package dev.llmbulkhead.estimators.learn;

import java.util.LinkedHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Immutable values by digest, of which the most recently used are kept. Caffeine would keep the
 * most often used, and so turn away the newest response, which is the one that is named next.
 */
final class Recent<V> {
  private final LinkedHashMap<Long, V> values = new LinkedHashMap<>(16, 0.75f, true);
  private final int capacity;
  private volatile boolean used;

  Recent(int capacity) {
    this.capacity = capacity;
  }

  boolean isEmpty() {
    return !used;
  }

  @Nullable V get(long key) {
    if (!used) {
      return null;
    }
    synchronized (values) {
      return values.get(key);
    }
  }

  void update(long key, Function<@Nullable V, V> change) {
    synchronized (values) {
      values.put(key, change.apply(values.get(key)));
      if (values.size() > capacity) {
        values.pollFirstEntry();
      }
      used = true;
    }
  }
}
