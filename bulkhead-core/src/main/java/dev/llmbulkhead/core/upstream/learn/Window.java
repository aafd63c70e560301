package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * Tells from a limit's reset times whether it comes back all at once, and when. The end of a fixed
 * window stands still while calls spend it; the time at which a bucket is full moves on with each.
 */
final class Window {
  private boolean fixed;
  private boolean timed;
  private long period;

  // The end lies between these two times, which each reply narrows.
  private long earliestEnd = Nanos.LONG_AGO;
  private long latestEnd = Nanos.LONG_AGO;

  // The first reply that named this end: its remainder, and how vague it was.
  private long firstRemainder;
  private long firstVagueness;

  private long lastEnd = Nanos.LONG_AGO;

  Window(boolean presumedFixed) {
    fixed = presumedFixed;
  }

  boolean isFixed() {
    return fixed && timed;
  }

  void read(Reading reading, long period, long sentAt, long now) {
    this.period = period;
    timed = reading.reset() >= 0 && reading.remaining() >= 0;
    if (!timed) {
      return;
    }
    // A reset is rounded, and may be counted from either end of its call.
    long rounding = Math.min(Nanos.SECOND, period / 60);
    long earliest = sentAt + reading.reset() - rounding;
    long latest = now + reading.reset() + rounding;
    if (earliest <= latestEnd && latest >= earliestEnd) {
      double bucketsShift =
          (double) (firstRemainder - reading.remaining()) * period / reading.limit();
      fixed |= reading.limit() > 0 && bucketsShift > 2.0 * (firstVagueness + latest - earliest);
      earliestEnd = Math.max(earliestEnd, earliest);
      latestEnd = Math.min(latestEnd, latest);
      firstRemainder = Math.max(firstRemainder, reading.remaining());
    } else {
      fixed &= !(earliest > latestEnd && sentAt + rounding < earliestEnd);
      lastEnd = Math.max(lastEnd, Math.min(latestEnd, now));
      earliestEnd = earliest;
      latestEnd = latest;
      firstRemainder = reading.remaining();
      firstVagueness = latest - earliest;
    }
  }

  /** Moves on to the next window if this one has ended, and returns whether it had. */
  boolean rollsOver(long now) {
    if (!isFixed() || now < latestEnd) {
      return false;
    }
    long passed = (now - latestEnd) / period * period;
    lastEnd = latestEnd + passed;
    latestEnd = lastEnd + period;
    earliestEnd += passed + period;
    return true;
  }

  /** Returns whether a fixed window has ended since this time. */
  boolean hasEndedSince(long time) {
    return isFixed() && time < lastEnd;
  }

  long timeLeft(long now) {
    return latestEnd - now;
  }
}
