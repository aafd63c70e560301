package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Quota;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** The upstreams that calls have lately named, in bounded memory. */
final class Upstreams {
  private static final int MOST = 1_024;

  /** So many of the longest unused are looked at for one that has nothing to lose. */
  private static final int CANDIDATES = 16;

  private final Upstream unnamed;
  private final @Nullable IntSupplier ceiling;
  private final PromptCache prompts = new PromptCache();
  private final String model;
  private final LinkedHashMap<String, Upstream> byLastUse = new LinkedHashMap<>(4, 0.75f, true);
  private @Nullable Quota quota;
  private volatile boolean cacheReadsFree;

  Upstreams(String model, @Nullable Quota quota, @Nullable IntSupplier ceiling) {
    this.model = model;
    this.ceiling = ceiling;
    this.quota = quota;
    unnamed = new Upstream("", model, quota, prompts, ceiling);
    cacheReadsFree = unnamed.rule.cacheReadsFree();
  }

  Upstream of(Billable call) {
    return Objects.requireNonNullElse(call.upstream, unnamed);
  }

  Upstream find(String key, LongSupplier clock) {
    Upstream upstream = key.isEmpty() ? unnamed : byLastUse.get(key);
    if (upstream == null) {
      if (byLastUse.size() >= MOST) {
        evictOne(clock.getAsLong());
      }
      upstream = new Upstream(key, model, quota, prompts, ceiling);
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
    cacheReadsFree = all().stream().anyMatch(upstream -> upstream.rule.cacheReadsFree());
  }

  /** Takes in the rule that an upstream's provider has named. */
  void chargesBy(Upstream upstream, ChargingRule rule) {
    upstream.chargesBy(rule);
    cacheReadsFree = cacheReadsFree || upstream.rule.cacheReadsFree();
  }

  /** Returns whether any does not count cache reads. This needs no lock. */
  boolean haveFreeCacheReads() {
    return cacheReadsFree;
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
