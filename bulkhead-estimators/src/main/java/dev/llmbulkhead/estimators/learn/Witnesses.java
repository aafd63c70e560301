package dev.llmbulkhead.estimators.learn;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What each of the last few tenants has seen of one thing, the latest first. A tenant has one say
 * however many calls it makes, so that it cannot outvote the others.
 */
record Witnesses<V>(List<Witness<V>> all) {
  private static final int MOST = 16;

  record Witness<V>(long tenant, V saw) {}

  /** Returns {@code before} with this tenant's say replaced. */
  static <V> Witnesses<V> with(@Nullable Witnesses<V> before, long tenant, V saw) {
    Stream<Witness<V>> others =
        before == null ? Stream.empty() : before.all.stream().filter(w -> w.tenant != tenant);
    return new Witnesses<>(
        Stream.concat(Stream.of(new Witness<>(tenant, saw)), others).limit(MOST).toList());
  }

  @Nullable V of(long tenant) {
    for (int i = 0; i < all.size(); i++) {
      if (all.get(i).tenant == tenant) {
        return all.get(i).saw;
      }
    }
    return null;
  }
}
