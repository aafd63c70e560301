package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;

/**
 * Mirrors a limit whose counter is cleared at the end of each fixed window.
 *
 * <p>The end is known only to lie between two times, which replies narrow. We take the window as
 * over at the later one, and charge the next with all that was sent since the earlier one.
 *
 * <p>What is unused at the end is lost, so a cushion would cost throughput. Instead we measure what
 * others spend, leave them that for the rest of the window, and spread our own share over its first
 * three quarters: that keeps the replies coming, and leaves the risky last seconds alone.
 */
final class WindowMirror extends Mirror {
  /** Below this share of the limit, what we did not book is put down to our own estimates. */
  private static final double SHARED_FROM = 0.05;

  private static final double MOST_FOR_OTHERS = 0.9;

  /** How much dearer than we think the calls may be that no remainder has yet taken in. */
  private static final double PRICE_DOUBT = 0.3;

  private static final double QUIET_TAIL = 0.25;

  /** How much the measurements of earlier windows still count in the next. */
  private static final double KEEP = 0.7;

  private long period;
  private double left;

  /** The moment up to which {@link #left} takes in what others spent. */
  private long knownUntil;

  /** The part of what has been taken off {@link #left} that is at our own prices. */
  private double unconfirmed;

  private long earliestEnd;
  private long latestEnd = -1;
  private long rolledAt = -1;

  // What others spent, and over how long it was watched: in earlier windows, and in this one.
  private double othersBefore;
  private double watchedBefore;
  private double others;
  private double watched;

  WindowMirror(int slot, Rate rate, ChargingRule rule, History history) {
    super(slot, rate, rule, history);
    period = Nanos.of(rate.period());
    watchedBefore = period / 6.0;
  }

  @Override
  void correct(Reading reading, Stamp sent, double doubt, long now) {
    period = Nanos.of(rate.period());
    boolean first = latestEnd < 0;
    if (!first) {
      roll(now);
    }
    double level = (double) (reading.remaining() - history.since(meter, sent));
    long rounding = Math.min(Nanos.SECOND, period / 60);
    boolean timed = reading.reset() >= 0;
    long earliest = timed ? sent.time + reading.reset() - rounding : sent.time;
    long latest = now + (timed ? reading.reset() + rounding : period);
    if (sent.time < rolledAt && earliest < rolledAt) {
      return; // It may speak of the window before.
    }
    boolean cleared = !first && !timed && level - doubt > left + rate.amount() / 4.0;
    if (cleared) {
      earliest = Math.min(Math.max(earliest, knownUntil + period), latest);
    }
    boolean sameWindow = !first && !cleared && earliest <= latestEnd && latest >= earliestEnd;
    if (sameWindow) {
      earliestEnd = Math.max(earliestEnd, earliest);
      latestEnd = Math.min(latestEnd, latest);
    } else if (Double.isFinite(doubt)) {
      forgetWindow();
      earliestEnd = earliest;
      latestEnd = latest;
    }
    left = reconcile(left, level, doubt);
    unconfirmed = reading.remaining() - left;
    knownUntil = Math.max(knownUntil, sent.time);
    watchOthers(level, sent);
  }

  private void watchOthers(double level, Stamp sent) {
    boolean startKnown = latestEnd - earliestEnd < period / 2;
    if (startKnown && period < History.SECONDS * Nanos.SECOND) {
      long start = earliestEnd - period;
      others = Math.max(0, rate.amount() - level - history.since(meter, start));
      watched = (double) Math.max(0, sent.time - start);
    }
  }

  private void forgetWindow() {
    if (watched > 0) {
      othersBefore = KEEP * (othersBefore + others);
      watchedBefore = KEEP * (watchedBefore + watched);
    }
    others = 0;
    watched = 0;
  }

  private void roll(long now) {
    if (now < latestEnd) {
      return;
    }
    long skipped = (now - latestEnd) / period * period;
    long start = earliestEnd + skipped;
    forgetWindow();
    left = (double) (rate.amount() - Math.max(0, history.since(meter, start)));
    unconfirmed = rate.amount() - left;
    knownUntil = start;
    rolledAt = latestEnd + skipped;
    earliestEnd = start + period;
    latestEnd = rolledAt + period;
  }

  /** Returns the share of the limit that others take, or 0 if they do not matter. */
  private double othersShare() {
    double share = (othersBefore + others) / (watchedBefore + watched) * period / rate.amount();
    return share < SHARED_FROM ? 0 : Math.min(share, MOST_FOR_OTHERS);
  }

  /** Returns what to leave in a window, of which {@code unseen} nanoseconds are not yet known. */
  private double keptBack(long unseen) {
    double headroom = meter == Meter.REQUESTS ? 0 : rule.headroom();
    double share = othersShare() * Math.min(unseen, period) / period;
    return Math.floor(rate.amount() * Math.max(headroom, share));
  }

  /** Returns what we may still spend in this window. */
  private double ours(long now) {
    roll(now);
    double running = Math.max(0, Math.min(unconfirmed, (double) history.held(meter)));
    double doubt = meter == Meter.REQUESTS ? 0 : Math.floor(PRICE_DOUBT * running);
    return left - doubt - keptBack(earliestEnd - knownUntil);
  }

  /** Returns how fast our own share is let out, per nanosecond; 0 if all is free at once. */
  private double release() {
    double share = othersShare();
    return share == 0 ? 0 : rate.amount() * (1 - share) / period;
  }

  private long allReleasedAt() {
    return earliestEnd - (long) (period * QUIET_TAIL);
  }

  @Override
  double believed(long now) {
    roll(now);
    return left;
  }

  @Override
  double capacity() {
    return rate.amount() - keptBack(period);
  }

  @Override
  double available(long now) {
    return ours(now) - release() * Math.max(0, allReleasedAt() - now);
  }

  @Override
  long waitFor(double level, long now) {
    double surplus = ours(now) - level;
    if (surplus >= 0) {
      return waitForRelease(surplus, allReleasedAt(), now);
    }
    long inNextWindow = waitForRelease(capacity() - level, allReleasedAt() + period, now);
    return Math.max(latestEnd - now, inNextWindow);
  }

  private long waitForRelease(double surplus, long allReleasedAt, long now) {
    double release = release();
    return release == 0 ? 0 : Nanos.ceil(allReleasedAt - now - Math.max(0, surplus) / release);
  }

  @Override
  void book(long amount, Stamp sent, long now) {
    roll(now);
    if (sent.time >= Math.min(earliestEnd - period, now)) {
      unconfirmed += (double) amount;
      left = Math.min(left - amount, (double) rate.amount());
    }
  }
}
