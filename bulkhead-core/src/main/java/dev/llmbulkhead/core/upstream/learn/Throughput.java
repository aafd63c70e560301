package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.shared.QuotaCost;

/**
 * Measures the rate that is open to us. At each surge of errors the provider has nothing left, so
 * what it accepted between two of them, over the time between, is that rate, whoever else uses the
 * key.
 */
final class Throughput {
  /** With fewer accepted calls than this between surges, the rate is not known. */
  static final int FEWEST_CALLS = 8;

  /** Stretches that agree are measured together, up to this length. */
  private static final double LONGEST_SECONDS = 400;

  /** The time over which recent traffic is averaged. */
  private static final double RECENT_SECONDS = 2;

  private static final Stretch NONE = new Stretch(QuotaCost.NONE, 0);

  private double recentCalls;
  private long recentAt;
  private QuotaCost typical = QuotaCost.NONE;

  // What was accepted since the last surge, in the stretch that it ended, and in those before.
  private QuotaCost accepted = QuotaCost.NONE;
  private long since;
  private Stretch last = NONE;
  private Stretch earlier = NONE;

  /** What was accepted over a length of time. */
  record Stretch(QuotaCost accepted, double seconds) {
    double perSecond(Meter meter) {
      return accepted.on(meter) / seconds;
    }
  }

  void accepted(QuotaCost price, long now) {
    recentCalls = recentCalls * Math.exp((recentAt - now) / (RECENT_SECONDS * Nanos.SECOND)) + 1;
    recentAt = now;
    long weight = (long) Math.ceil(recentCalls);
    QuotaCost before = typical;
    typical =
        QuotaCost.of(meter -> before.on(meter) + (price.on(meter) - before.on(meter)) / weight);
    accepted = accepted.plus(price);
  }

  void corrected(QuotaCost change) {
    accepted = accepted.plus(change);
  }

  /** Returns the rate of the last few seconds, and at least a call a second. */
  double recent(Meter meter) {
    return Math.max(1, recentCalls / RECENT_SECONDS) * Math.max(1, typical.on(meter));
  }

  long callsSinceSurge() {
    return accepted.requests();
  }

  /** Begins to measure, at the first surge. */
  void begin(long now) {
    last = NONE;
    earlier = NONE;
    accepted = QuotaCost.NONE;
    since = now;
  }

  /** Ends a stretch at a surge, and returns false if it is still too short for that. */
  boolean surged(Meter meter, long now) {
    if (accepted.requests() < FEWEST_CALLS || now == since) {
      return false;
    }
    earlier = measured(meter);
    last = new Stretch(accepted, (double) (now - since) / Nanos.SECOND);
    accepted = QuotaCost.NONE;
    since = now;
    return true;
  }

  /** Counts the time since the last surge, in which all calls failed, as part of its stretch. */
  void blockedUntil(long now) {
    if (accepted.requests() < FEWEST_CALLS) {
      last = new Stretch(last.accepted(), last.seconds() + (double) (now - since) / Nanos.SECOND);
      since = now;
    }
  }

  /** Returns whether the last stretch differs from those before it by no more than chance. */
  boolean isSteady(Meter meter) {
    double chance =
        (meter == Meter.REQUESTS ? 0.5 : 2) / Math.sqrt((double) last.accepted().requests());
    return Math.abs(earlier.perSecond(meter) / last.perSecond(meter) - 1) < chance;
  }

  /** Returns the last stretch, together with those before it while the rate is steady. */
  Stretch measured(Meter meter) {
    double weight = isSteady(meter) ? Math.min(1, LONGEST_SECONDS / earlier.seconds()) : 0;
    QuotaCost before = QuotaCost.of(each -> Math.round(weight * earlier.accepted().on(each)));
    return new Stretch(before.plus(last.accepted()), weight * earlier.seconds() + last.seconds());
  }
}
