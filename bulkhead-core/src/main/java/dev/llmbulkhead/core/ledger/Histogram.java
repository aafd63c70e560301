package dev.llmbulkhead.core.ledger;

import java.util.EnumMap;
import java.util.Map;

/** A count for each constant of an enum, without boxing. */
@SuppressWarnings("EnumOrdinal") // Indexes an array that never leaves this class.
public final class Histogram<K extends Enum<K>> {
  private final Class<K> type;
  private final long[] counts;

  public Histogram(Class<K> type) {
    this.type = type;
    this.counts = new long[type.getEnumConstants().length];
  }

  public void count(K key) {
    counts[key.ordinal()]++;
  }

  void add(Histogram<K> other) {
    for (int i = 0; i < counts.length; i++) {
      counts[i] += other.counts[i];
    }
  }

  public Map<K, Long> snapshot() {
    var byKey = new EnumMap<K, Long>(type);
    for (K key : type.getEnumConstants()) {
      byKey.put(key, counts[key.ordinal()]);
    }
    return byKey;
  }
}
