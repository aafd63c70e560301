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
  private static final int FEWEST_CALLS = 8;

  /** Stretches that agree are measured together, up to this length. */
  private static final double LONGEST_SECONDS = 400;

  /** The time over which recent traffic is averaged. */
  private static final double RECENT_SECONDS = 2;

  private static final double BUSY_SHARE = 0.6;
  private static final double BLOCKED_SHARE = 0.25;

  private static final Stretch NONE = new Stretch(QuotaCost.NONE, 0);

  private double recentCalls;
  private double recentSeconds = RECENT_SECONDS;
  private long recentAt;
  private QuotaCost typical = QuotaCost.NONE;

  // What was accepted since the last surge, in the stretch that it ended, and in those before.
  private QuotaCost accepted = QuotaCost.NONE;
  private long since;

  /** For how much of that time calls were waiting for the pace. */
  private double busySeconds;

  private Stretch last = NONE;
  private Stretch earlier = NONE;

  /** Whether calls were waiting in the last stretch. If not, it shows only our own demand. */
  private boolean limited;

  private boolean lull;

  /** What was accepted over a length of time. */
  record Stretch(QuotaCost accepted, double seconds) {
    double perSecond(Meter meter) {
      return accepted.on(meter) / seconds;
    }
  }

  void accepted(QuotaCost price, long now) {
    double keep = Math.exp((recentAt - now) / (RECENT_SECONDS * Nanos.SECOND));
    recentSeconds =
        recentCalls == 0 ? RECENT_SECONDS / 8 : recentSeconds * keep + RECENT_SECONDS * (1 - keep);
    recentCalls = recentCalls * keep + 1;
    recentAt = now;
    long weight = (long) Math.ceil(recentCalls);
    typical = QuotaCost.of(each -> typical.on(each) + (price.on(each) - typical.on(each)) / weight);
    accepted = accepted.plus(price);
  }

  void busyFor(double seconds) {
    busySeconds += seconds;
  }

  void corrected(QuotaCost change) {
    accepted = accepted.plus(change);
  }

  /** Returns the rate of the last few seconds, and at least a call a second. */
  double recent(Meter meter) {
    return Math.max(1, recentCalls / recentSeconds) * Math.max(1, typical.on(meter));
  }

  /** Returns whether no calls were waiting for a good part of the last stretch. */
  boolean hadLull() {
    return lull;
  }

  /** Returns whether so few calls have got through since the last surge that it may not be over. */
  boolean isStillShort(boolean measured) {
    return accepted.requests()
        < (measured ? Math.clamp(last.accepted().requests() / 30, FEWEST_CALLS, 16) : 2);
  }

  /** Begins to measure, at the first surge. */
  void begin(long now) {
    limited = false;
    last = NONE;
    earlier = NONE;
    accepted = QuotaCost.NONE;
    busySeconds = 0;
    since = now;
  }

  /** Ends a stretch at a surge, and returns whether that has measured anything. */
  boolean surged(Meter meter, long now) {
    double seconds = (double) (now - since) / Nanos.SECOND;
    if (accepted.requests() < FEWEST_CALLS || seconds == 0) {
      return false;
    }
    lull = busySeconds < 0.9 * seconds;
    boolean busy = busySeconds >= BUSY_SHARE * seconds;
    Stretch before = limited ? measured(meter) : NONE;
    var ended = new Stretch(accepted, seconds);
    begin(now);
    earlier = before;
    last = ended;
    limited = busy;
    return busy;
  }

  /**
   * Adds the time in which all calls failed to its stretch, and returns whether that is measured.
   */
  boolean blockedUntil(long now) {
    if (isStillShort(true)) {
      double blocked = (double) (now - since) / Nanos.SECOND;
      last = new Stretch(last.accepted(), last.seconds() + blocked);
      limited |= last.accepted().requests() > 0 && blocked > BLOCKED_SHARE * last.seconds();
      lull &= blocked < BLOCKED_SHARE * last.seconds();
      since = now;
    }
    return limited;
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
