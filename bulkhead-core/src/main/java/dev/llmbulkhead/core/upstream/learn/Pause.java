package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Holds an upstream's calls back while it turns all of them away, but for a probe at growing
 * intervals. The first probe that is accepted ends it.
 *
 * <p>It begins with a run of failures that is too long to be chance. It also begins with one 429
 * that states a wait, unless such a wait has lately proved to concern only its own call.
 */
final class Pause {
  private static final double CHANCE = 1e-5;
  private static final int LONGEST_CHANCE_RUN = 20;

  /** Without a stated wait, calls that cannot wait are refused only after failing this long. */
  private static final long SURELY_DOWN = 10 * Nanos.SECOND;

  private static final long FIRST_PROBE = Nanos.SECOND / 4;
  private static final long BRISK_PROBE = 2 * Nanos.SECOND;
  private static final long FIRST_STATED_PROBE = Nanos.SECOND;
  private static final long SLOWEST_PROBE = 30 * Nanos.SECOND;

  /** How long it is remembered that a stated wait proved true, or false. */
  private static final long MEMORY = 10 * Nanos.MINUTE;

  private boolean active;
  private long since;
  private long statedUntil = Nanos.LONG_AGO;
  private long nextProbe;
  private long interval;
  private long lastFailure = Nanos.LONG_AGO;

  // The latest calls that all failed, and the share of failures before them.
  private int run;
  private double usualShare;

  // What the failed calls have in common. A call unlike them may not share their trouble.
  private long smallestFailed = Long.MAX_VALUE;
  private @Nullable String onlyTenant;

  private long doubtedUntil = Nanos.LONG_AGO;
  private long provenInterval = FIRST_STATED_PROBE;

  /** Whether a stated wait has begun, moved or been disproved since other replicas were told. */
  private boolean news;

  boolean takeNews() {
    boolean had = news;
    news = false;
    return had;
  }

  boolean isActive(long now) {
    if (active && now >= statedUntil && now - lastFailure > 2 * SLOWEST_PROBE) {
      end();
    }
    return active;
  }

  /** Returns what is left of the wait that the provider stated, if that holds calls back. */
  long statedWait(long now) {
    return active ? Math.max(0, statedUntil - now) : 0;
  }

  long age(long now) {
    return now - since;
  }

  long delay(QuotaCost price, @Nullable String tenant, Leeway leeway, int waiting, long now) {
    boolean unlike =
        Send.sizeOf(price) < smallestFailed / 4
            || (onlyTenant != null && !onlyTenant.equals(tenant));
    if (!isActive(now) || unlike) {
      return 0;
    }
    if (now < statedUntil) {
      // The waiters may be just the retries of the failed calls, which must not be used up on
      // probes.
      boolean waitsItOut =
          leeway == Leeway.WAITS && waiting <= run && statedUntil - now <= 2 * SLOWEST_PROBE;
      return Math.max(0, (waitsItOut ? statedUntil : Math.min(nextProbe, statedUntil)) - now);
    }
    boolean down = run >= LONGEST_CHANCE_RUN && lastFailure - since >= SURELY_DOWN;
    boolean holds = leeway == Leeway.WAITS || leeway == Leeway.QUEUE_FULL || down;
    return holds ? Math.max(0, nextProbe - now) : 0;
  }

  void book(Send send) {
    long now = send.time;
    send.duringPause = isActive(now);
    if (active && now >= nextProbe) {
      if (now < statedUntil) {
        interval = Math.min(2 * interval, SLOWEST_PROBE);
        nextProbe = Math.min(now + interval, statedUntil);
      } else {
        interval = Math.clamp(age(now) / 16, Math.min(2 * interval, BRISK_PROBE), SLOWEST_PROBE);
        nextProbe = now + interval;
      }
    }
  }

  /** Takes in a failure as soon as it is heard of. {@code wait} is 0 unless one was stated. */
  void failed(Send send, long wait, long now) {
    boolean first = !isActive(now) && run == 0;
    onlyTenant = first || Objects.equals(onlyTenant, send.tenant) ? send.tenant : null;
    smallestFailed = Math.min(first ? Long.MAX_VALUE : smallestFailed, Send.sizeOf(send.price));
    provenInterval = now - lastFailure > MEMORY ? FIRST_STATED_PROBE : provenInterval;
    lastFailure = now;
    if (send.duringPause && now < statedUntil) {
      provenInterval = Math.min(4 * provenInterval, SLOWEST_PROBE);
    }
    if (wait > 0) {
      // A probe's figure is newer than all others. Those of calls that left together are not.
      statedUntil = first || send.duringPause ? now + wait : Math.max(statedUntil, now + wait);
      if (active) {
        nextProbe = Math.min(nextProbe, statedUntil);
      } else if (now >= doubtedUntil) {
        begin(Math.min(provenInterval, wait / 2), now);
      }
      news |= active;
    }
  }

  /** Takes in what another replica was told, or with a wait of 0 that it got through. */
  void relayed(long wait, long now) {
    if (wait == 0) {
      end();
    } else if (now >= doubtedUntil) {
      statedUntil = now + wait;
      lastFailure = now;
      if (!active) {
        smallestFailed = 0;
        onlyTenant = null;
        begin(Math.min(provenInterval, wait / 2), now);
      }
    }
  }

  /** Takes in the fates of calls in the order of their sending. */
  void count(Send send, long now) {
    if (send.failed()) {
      double chance = Math.pow(Math.max(usualShare, 0.01), ++run);
      if (!active && (chance < CHANCE || run >= LONGEST_CHANCE_RUN)) {
        begin(FIRST_PROBE, now);
        news |= now < statedUntil;
      }
    } else if (!active || send.duringPause) {
      if (send.time < statedUntil && (active || run > 0)) {
        news |= active;
        doubtedUntil = now + MEMORY;
        provenInterval = FIRST_STATED_PROBE;
      }
      // A run that lasted was an outage, which says nothing of chance.
      int byChance = active && lastFailure - since > FIRST_PROBE ? 0 : run;
      usualShare +=
          ((double) byChance / (byChance + 1) - usualShare) * (byChance + 1) / (byChance + 50);
      end();
    }
  }

  private void begin(long firstProbe, long now) {
    active = true;
    since = now;
    interval = Math.max(firstProbe, FIRST_PROBE / 16);
    nextProbe = now + interval;
  }

  private void end() {
    active = false;
    run = 0;
    statedUntil = Nanos.LONG_AGO;
  }
}
