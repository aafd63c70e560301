package dev.llmbulkhead.core.route;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.core.upstream.Billable;
import dev.llmbulkhead.core.upstream.PromptCache;
import dev.llmbulkhead.core.upstream.learn.Leeway;

/**
 * Picks among the deployments of a call's route that have room: the lowest tier, then the one that
 * has its prompt cached, then one that is answering, then the least loaded, whose quota would
 * otherwise go to waste.
 */
record Chooser(PromptCache prompts) {
  /** Providers cache no shorter prefix, and a shared greeting should not draw all calls one way. */
  private static final long LEAST_CACHED_TOKENS = 1_024;

  /** About the time that a cached token saves, at 10,000 tokens of prompt a second. */
  private static final long SAVED_BY_TOKEN = Nanos.SECOND / 10_000;

  /** Above this load, a deployment's quota does not go to waste while it stands idle a moment. */
  private static final double BUSY = 0.5;

  /**
   * In a backlog, a call waits for its cache for up to one part in this many of its wait so far.
   */
  private static final int DETOUR = 2;

  /**
   * Sets where a call is to go, and returns 0 if it can now, else the time after which to ask
   * again. A guess that cannot hold the call still turns it to a deployment that is not in doubt.
   */
  long choose(Billable call, Trip trip, boolean first, long now) {
    Leeway own = call.leeway();
    try {
      call.allow(Leeway.WAITS);
      long delay = choose(call, trip, first, own == Leeway.WAITS, now);
      call.allow(own);
      return delay == 0 || own == Leeway.WAITS ? delay : choose(call, trip, first, false, now);
    } finally {
      call.allow(own);
    }
  }

  /** A site's room for one call. */
  private record Offer(Site site, long delay, long cached) {
    int tier() {
      return site.settings.tier();
    }

    boolean beats(Offer other, long now) {
      if (tier() != other.tier()) {
        return tier() < other.tier();
      }
      if (urgency(now) != other.urgency(now)) {
        return urgency(now) > other.urgency(now);
      }
      if (Math.abs(cached - other.cached) >= LEAST_CACHED_TOKENS) {
        return cached > other.cached;
      }
      if (site.health.isSilent() != other.site.health.isSilent()) {
        return other.site.health.isSilent();
      }
      int byLoad = Double.compare(site.load(), other.site.load());
      return byLoad != 0 ? byLoad < 0 : isLessUsedThan(other.site);
    }

    private int urgency(long now) {
      return site.health.needsProbe(now) ? 1 : site.health.isOut(now) ? -1 : 0;
    }

    private boolean isLessUsedThan(Site other) {
      return site.running != other.running
          ? site.running < other.running
          : site.lastUse < other.lastUse;
    }
  }

  private long choose(Billable call, Trip trip, boolean first, boolean waits, long now) {
    long waited = trip.waited(now);
    Offer best = null;
    Offer soonest = null;
    Offer warmest = null;
    for (Site site : trip.route) {
      if (best != null && site.settings.tier() > best.tier()) {
        break;
      }
      boolean kept = !first && site.keptFor != null && !site.keptFor.equals(trip);
      long delay = kept ? Site.UNTIL_A_CALL_ENDS : site.delay(call, now);
      delay = waits ? Math.max(delay, untilSpill(call, trip, site, waited, now)) : delay;
      var offer =
          new Offer(
              site,
              delay,
              (long) (call.reserved().input() * prompts.seen(trip.prompt, site.place, now)));
      best = delay == 0 && (best == null || offer.beats(best, now)) ? offer : best;
      soonest = soonest == null || delay < soonest.delay ? offer : soonest;
      warmest = warmest == null || offer.cached > warmest.cached ? offer : warmest;
    }
    Offer chosen =
        best == null
            ? soonest
            : waits && warmest != null && isWorthWaitingFor(warmest, best, waited, now)
                ? warmest
                : best;
    trip.site = chosen == null ? trip.site : chosen.site;
    return chosen == null ? Nanos.FOREVER : chosen.delay;
  }

  /** Returns how much longer a call waits for the tiers below {@code site}. */
  private static long untilSpill(Billable call, Trip trip, Site site, long waited, long now) {
    long left = Nanos.of(site.settings.spillAfter()) - waited;
    for (Site lower : trip.route) {
      if (left <= 0 || lower.settings.tier() >= site.settings.tier()) {
        break;
      }
      if (lower.sureDelay(call, now) <= left) {
        return left;
      }
    }
    return 0;
  }

  /**
   * Those behind a call wait with it, so their time counts too. But in a backlog they wait for
   * quota, and a busy deployment that is passed over keeps its room for them.
   */
  private static boolean isWorthWaitingFor(Offer warm, Offer ready, long waited, long now) {
    long gain = warm.cached - ready.cached;
    long worth = gain * SAVED_BY_TOKEN - waited;
    boolean backlog = warm.site.waiting > 1 && ready.site.load() >= BUSY;
    return gain >= LEAST_CACHED_TOKENS
        && !warm.site.health.isOut(now)
        && !ready.site.health.needsProbe(now)
        && warm.delay
            <= (backlog
                ? Math.max(worth, waited / DETOUR)
                : worth / Math.max(1, warm.site.waiting));
  }
}
