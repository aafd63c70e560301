package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.quota.Quota;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The upstreams that calls have lately named, in bounded memory. */
final class Upstreams {
  private static final int MOST = 1_024;

  /** So many of the longest unused are looked at for one that has nothing to lose. */
  private static final int CANDIDATES = 16;

  final Upstream unnamed;
  private final PromptCache prompts = new PromptCache();
  private final String model;
  private final LinkedHashMap<String, Upstream> byLastUse = new LinkedHashMap<>(4, 0.75f, true);
  private @Nullable Quota quota;

  Upstreams(String model, @Nullable Quota quota) {
    this.model = model;
    this.quota = quota;
    unnamed = new Upstream("", model, quota, prompts);
  }

  Upstream find(String key, LongSupplier clock) {
    Upstream upstream = key.isEmpty() ? unnamed : byLastUse.get(key);
    if (upstream == null) {
      if (byLastUse.size() >= MOST) {
        evictOne(clock.getAsLong());
      }
      upstream = new Upstream(key, model, quota, prompts);
      byLastUse.put(key, upstream);
    }
    return upstream;
  }

  /** A flood of new keys must not push out an upstream that is paused. */
  private void evictOne(long now) {
    for (int i = 0; i < CANDIDATES && byLastUse.firstEntry().getValue().learner.isWary(now); i++) {
      Map.Entry<String, Upstream> wary = byLastUse.firstEntry();
      byLastUse.putLast(wary.getKey(), wary.getValue());
    }
    byLastUse.pollFirstEntry();
  }

  void configure(@Nullable Quota quota) {
    this.quota = quota;
    all().forEach(upstream -> upstream.configure(quota));
  }

  boolean areSeveral() {
    return byLastUse.size() > 1;
  }

  List<Upstream> all() {
    List<Upstream> all = new ArrayList<>(byLastUse.values());
    all.add(unnamed);
    return all;
  }
}
