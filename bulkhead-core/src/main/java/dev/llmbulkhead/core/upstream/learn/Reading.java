package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A provider's word on one limit, with the nonsense taken out. A figure that is not known is -1.
 *
 * @param reset nanoseconds until the limit is wholly refilled
 * @param period nanoseconds, if the provider named it
 */
record Reading(Meter meter, long limit, long remaining, long reset, long period) {
  private static final long LONGEST = 31 * Nanos.DAY;
  private static final long SHORTEST_PERIOD = Nanos.SECOND / 10;
  private static final long[] USUAL_PERIODS = {Nanos.SECOND, Nanos.MINUTE, Nanos.HOUR, Nanos.DAY};

  /** How far a measured period may be from a usual one, as a ratio, and still be taken for it. */
  private static final double NEAR = 1.25;

  /** Returns what makes sense of a report, or null if nothing does. */
  static @Nullable Reading of(Feedback.Limit report) {
    long limit = figure(report.limit());
    long remaining = figure(report.remaining());
    if (limit == 0 || (limit < 0 && remaining < 0)) {
      return null;
    }
    long period = nanos(report.period());
    return new Reading(
        report.meter(),
        limit,
        limit > 0 ? Math.min(remaining, limit) : remaining,
        nanos(report.reset()),
        period < SHORTEST_PERIOD ? -1 : period);
  }

  boolean maySpeakOf(Rate rate) {
    return rate.meter() == meter
        && (limit < 0 || limit == rate.amount())
        && (period < 0 || period == Nanos.of(rate.period()));
  }

  /** Returns the most that the counter of {@code rate} holds. */
  double size(Rate rate) {
    long span = Nanos.of(rate.period());
    double amount = (double) rate.amount();
    return isShortBucket(span) ? Math.clamp(remaining + reset * amount / span, 1, amount) : amount;
  }

  /** Returns the period: as named, or else as the reset time implies. */
  long period(long assumed, boolean windowed, long callLength) {
    if (period > 0) {
      return period;
    }
    return windowed ? windowPeriod(assumed) : bucketPeriod(assumed, callLength);
  }

  private static long figure(long value) {
    return value < 0 || value > Checks.MAX_TOKENS ? -1 : value;
  }

  private static long nanos(@Nullable Duration time) {
    return time == null || time.isNegative() || Nanos.of(time) > LONGEST ? -1 : Nanos.of(time);
  }

  /** Returns whether this is a bucket of requests that holds only a second or two's worth. */
  private boolean isShortBucket(long period) {
    double perSecond = (double) limit * Nanos.SECOND / period;
    return meter == Meter.REQUESTS
        && reset > 0
        && reset <= 2 * Nanos.SECOND
        && remaining <= 2 * perSecond
        && period >= 10 * Nanos.SECOND;
  }

  /**
   * Returns the period of a bucket. Headers do not name it, but it follows from how long the
   * missing part takes to come back. Resets are rounded, and may have been counted from either end
   * of the call, so {@code assumed} stands unless they clearly contradict it.
   */
  private long bucketPeriod(long assumed, long callLength) {
    long missing = limit - remaining;
    if (limit < 0 || remaining < 0 || missing == 0 || reset <= 0 || isShortBucket(assumed)) {
      return assumed;
    }
    double slack = Math.min(2.0 * Nanos.SECOND, assumed / 30.0);
    double rounding = missing % 1000 == 0 && meter != Meter.REQUESTS ? 500 : 0;
    double soonest = (missing - rounding) * assumed / limit;
    double latest = (missing + rounding) * assumed / limit;
    if (reset <= latest * NEAR + slack && reset + callLength >= soonest / NEAR - slack) {
      return assumed;
    }
    double implied = (double) reset * limit / missing;
    for (long usual : USUAL_PERIODS) {
      if (implied < usual * NEAR && implied > usual / NEAR) {
        return usual;
      }
    }
    // An odd period is believed only from a large part of the bucket, and a long one never: a
    // skewed clock gives just that.
    boolean credible = missing >= limit / 10 && implied >= SHORTEST_PERIOD && implied < Nanos.HOUR;
    return credible ? (long) implied : assumed;
  }

  /** Returns the period of a fixed window, which is at least as long as the time to its end. */
  private long windowPeriod(long assumed) {
    if (reset <= assumed * NEAR) {
      return assumed;
    }
    for (long usual : USUAL_PERIODS) {
      if (reset <= usual * NEAR) {
        return usual;
      }
    }
    return assumed;
  }
}
