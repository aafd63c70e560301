package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalInt;
import java.util.TreeMap;

/** Counts a quota's feedback, and makes its statistics. */
final class QuotaTally {
  private long throttled;
  private long refused;
  private long overloaded;
  private long ignored;

  void count(Feedback feedback) {
    switch (feedback) {
      case Feedback.Throttled verdict -> throttled++;
      case Feedback.Refused verdict -> refused++;
      case Feedback.Overloaded verdict -> overloaded++;
      default -> {}
    }
  }

  void countIgnored() {
    ignored++;
  }

  QuotaStats stats(Rates rates, Upstreams upstreams, long now) {
    var levels =
        new TreeMap<Rate, QuotaStats.Level>(
            Comparator.comparing(Rate::meter).thenComparing(Rate::period));
    long pause = 0;
    int cap = Integer.MAX_VALUE;
    int found = Integer.MAX_VALUE;
    for (RateLimit limit : rates.limits()) {
      long available = (long) Math.floor(limit.available(now) + 1e-6);
      levels.put(limit.rate(), new Snapshots.Level(limit.rate(), available, false));
    }
    for (Upstream upstream : upstreams.all()) {
      pause = Math.max(pause, upstream.learner.pauseLeft(now));
      cap = Math.min(cap, upstream.learner.slotCap(now));
      if (upstream.adaptiveLimit != null) {
        found = Math.min(found, upstream.adaptiveLimit.found());
      }
      upstream
          .learner
          .levels(now)
          .forEach(level -> levels.merge(level.rate(), level, QuotaTally::tighter));
    }
    return new Snapshots.QuotaStats(
        List.copyOf(levels.values()),
        Duration.ofNanos(pause),
        ifLimited(cap),
        ifLimited(found),
        upstreams.areSeveral(),
        throttled,
        refused,
        overloaded,
        ignored);
  }

  private static QuotaStats.Level tighter(QuotaStats.Level first, QuotaStats.Level second) {
    QuotaStats.Level lower = second.rate().amount() < first.rate().amount() ? second : first;
    return new Snapshots.Level(
        lower.rate(), Math.min(first.available(), second.available()), lower.learned());
  }

  private static OptionalInt ifLimited(int calls) {
    return calls == Integer.MAX_VALUE ? OptionalInt.empty() : OptionalInt.of(calls);
  }
}
