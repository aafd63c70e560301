package dev.llmbulkhead.core.queue;

import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Flows in the order of a key that changes, the lowest first. */
final class Ranking {
  private final Map<Flow, Rank> ranks = new HashMap<>();
  private final NavigableSet<Rank> order =
      new TreeSet<>(
          Comparator.comparingLong(Rank::key)
              .thenComparingLong(Rank::tie)
              .thenComparingLong(Rank::put));
  private long puts;

  private record Rank(Flow flow, long key, long tie, long put) {}

  int size() {
    return order.size();
  }

  @Nullable Flow first() {
    return order.isEmpty() ? null : order.first().flow();
  }

  /** Adds {@code flow}, or moves it to its new key. */
  void put(Flow flow, long key, long tie) {
    remove(flow);
    var rank = new Rank(flow, key, tie, puts++);
    ranks.put(flow, rank);
    order.add(rank);
  }

  void remove(Flow flow) {
    Rank rank = order.isEmpty() ? null : ranks.remove(flow);
    if (rank != null) {
      order.remove(rank);
    }
  }
}
