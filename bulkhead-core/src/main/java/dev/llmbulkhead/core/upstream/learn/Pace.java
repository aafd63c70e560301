package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Bucket;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;

/**
 * Finds a limit that shows only as errors, and sends just below it.
 *
 * <p>When errors surge, the provider has nothing left. What it accepted between two surges, over
 * the time between, is then the rate that is open to us, whoever else uses the key. We start a
 * little below that and speed up, slowly if the measurement was long and ever faster after that,
 * until the next surge measures it anew.
 *
 * <p>Errors that come while we are below the measured rate are not ours to cure. They raise what
 * the {@link Surge} takes for usual, so that no more alarms come and the pace soon outgrows the
 * load.
 */
final class Pace {
  /** With fewer accepted calls than this between surges, the rate is not known. */
  private static final int FEWEST_CALLS = 8;

  /** Over one cycle the rate rises by this share. After that it doubles in each quarter. */
  private static final double CLIMB = 0.2;

  /** A cycle ends in a few errors, so it should hold this many calls. */
  private static final int CALLS_PER_CYCLE = 700;

  private static final double SHORTEST_CYCLE_SECONDS = 3;
  private static final double LONGEST_CYCLE_SECONDS = 240;

  /** A pace that has held nobody back for this long is dropped. */
  private static final long IDLE = 2 * Nanos.MINUTE;

  /** The time over which recent traffic is averaged. */
  private static final double RECENT_SECONDS = 2;

  private final Surge surge = new Surge(0.15);
  private final Trial trial = new Trial();
  private final Bucket bucket = new Bucket(1, 1, (double) Nanos.SECOND);

  // The recent calls that were accepted, their tokens, and the share of calls that failed.
  private double recentCalls;
  private double recentTokens;
  private long recentAt;
  private double failingShare;

  /** The limit that errors have named, if any. */
  private Meter named = Meter.REQUESTS;

  private Meter meter = Meter.REQUESTS;
  private boolean active;
  private double start;
  private double cycleSeconds;
  private double cycles;
  private boolean measured;
  private long lastCallBeforeCut;
  private boolean held;
  private long lastHeld;
  private long overrunUntil = Nanos.LONG_AGO;
  private boolean sheds;

  // What was accepted since the last surge, and the stretch between the two before.
  private Stretch current = new Stretch(Nanos.LONG_AGO);
  private Stretch previous = current;
  private double reached;
  private boolean cameEarly;
  private long doubtBlocksUntil = Nanos.LONG_AGO;
  private boolean pacedByBlock;

  private static final class Stretch {
    long from;
    QuotaCost accepted = QuotaCost.NONE;

    Stretch(long from) {
      this.from = from;
    }
  }

  /** Notes which limit a 429 named. Tokens are paced only on the provider's word. */
  void named(Meter hit) {
    named = hit;
  }

  /** Drops the pace, since something else explains the errors up to this call. */
  void lift(long lastCall) {
    active = false;
    lastCallBeforeCut = lastCall;
    surge.reset();
  }

  boolean isActive(long now) {
    active &= now - lastHeld < IDLE && cycles < 4;
    return active;
  }

  long delay(QuotaCost price, Leeway leeway, long now) {
    if (!isActive(now)) {
      return 0;
    }
    long wait = waitFor(price, now);
    held |= wait > 0;
    boolean holds =
        leeway == Leeway.WAITS || (trial.isUpheld(now) && (leeway != Leeway.NONE || sheds));
    return holds ? wait : 0;
  }

  /** A call starts once the one before is paid for, so that large calls need no large burst. */
  private long waitFor(QuotaCost price, long now) {
    return price.on(meter) == 0 ? 0 : bucket.waitFor(0, now);
  }

  void book(Send send) {
    long now = send.time;
    if (!isActive(now)) {
      return;
    }
    double cost = (double) send.price.on(meter);
    if (waitFor(send.price, now) > 0) {
      overrunUntil = now + Nanos.SECOND;
    } else {
      bucket.book(cost, now, now);
      if (held && !send.duringPause) {
        cycles += Math.min(0.25, cost / perSecond() / cycleSeconds);
        resize(now);
      }
    }
    send.pastPace = now < overrunUntil;
    lastHeld = held ? now : lastHeld;
    held = false;
  }

  /** Books a later change to the price of a call that was accepted. */
  void correct(QuotaCost change, long now) {
    current.accepted = current.accepted.plus(change);
    bucket.book((double) change.on(meter), now, now);
  }

  /** Takes in the fates of calls in the order of their sending. */
  void count(Send send, long lastCall, long now) {
    boolean failed = send.failed();
    if (!failed) {
      double keep = Math.exp((recentAt - now) / (RECENT_SECONDS * Nanos.SECOND));
      recentCalls = recentCalls * keep + 1;
      recentTokens = recentTokens * keep + send.price.tokens();
      recentAt = now;
      current.accepted = current.accepted.plus(send.price);
    }
    if (send.number <= lastCallBeforeCut
        || (send.duringPause
            && lastCallBeforeCut > 0
            && isActive(now)
            && current.accepted.requests() == 0)) {
      return;
    }
    failingShare += ((failed ? 1 : 0) - failingShare) / 16;
    if (isActive(now) && !send.duringPause && trial.count(send.pastPace, failed, now)) {
      sheds = failingShare > 0.5;
    }
    if (active
        ? measured && cycles < 0.3 && !send.pastPace && !send.duringPause
        : failingShare < surge.usualShare() / 2) {
      surge.countUsual(failed);
    }
    if (surge.isSurgingAfter(failed)) {
      surge.reset();
      lastCallBeforeCut = lastCall;
      cut(now);
    }
  }

  private void cut(long now) {
    boolean continues = active && meter == named;
    meter = named;
    double callsPerSecond = Math.max(1, recentCalls / RECENT_SECONDS);
    double perCall =
        meter == Meter.REQUESTS ? 1 : Math.max(1, recentTokens / Math.max(recentCalls, 1e-9));
    reached =
        continues ? Math.min(perSecond(), 2 * callsPerSecond * perCall) : callsPerSecond * perCall;
    cameEarly = continues && cycles < 0.5;
    if (!active) {
      current = new Stretch(now);
    }
    previous = current;
    if (previous.accepted.requests() >= FEWEST_CALLS) {
      current = new Stretch(now);
    }
    active = true;
    lastHeld = now;
    restart(false, now);
  }

  /**
   * Measures again after the provider turned everything away for a while, as it does at the end of
   * a fixed window. If it does that however slowly we send, it is an outage, and no pace helps.
   */
  void resumed(boolean throttled, long now) {
    if (!isActive(now) || current.accepted.requests() >= FEWEST_CALLS) {
      return;
    }
    if (!throttled || (pacedByBlock && cameEarly)) {
      doubtBlocksUntil = throttled ? now + 5 * IDLE : doubtBlocksUntil;
      throttled = false;
    }
    current.from =
        previous.equals(current) && previous.accepted.requests() > 1 ? current.from : now;
    if (throttled && now >= doubtBlocksUntil) {
      restart(true, now);
      pacedByBlock = measured;
    } else {
      start(0.8 * reached, SHORTEST_CYCLE_SECONDS, false, now);
    }
  }

  private void restart(boolean blocked, long now) {
    double seconds = (double) (now - previous.from) / Nanos.SECOND;
    long calls = previous.accepted.requests();
    double mean = previous.accepted.on(meter) / seconds;
    if (calls >= FEWEST_CALLS && mean > 0 && (blocked || cameEarly || mean > 0.75 * reached)) {
      double full = Math.clamp(CALLS_PER_CYCLE * seconds / calls, 20, LONGEST_CYCLE_SECONDS);
      start(Math.min(0.9 * reached, 0.94 * mean), Math.min(full, 4 * seconds), true, now);
    } else {
      start((cameEarly ? 0.7 : 0.8) * reached, 0, false, now);
    }
  }

  private void start(double rate, double cycleSeconds, boolean measured, long now) {
    this.start = rate;
    this.cycleSeconds = Math.max(cycleSeconds, SHORTEST_CYCLE_SECONDS);
    this.measured = measured;
    pacedByBlock &= !measured;
    cycles = 0;
    resize(now);
    bucket.set(0, now);
  }

  /** Limits on tokens let a minute's worth be saved up, so their pace may save some too. */
  private void resize(long now) {
    double savedSeconds = meter == Meter.REQUESTS ? 0.01 : cycleSeconds / 8;
    bucket.resize(perSecond() * savedSeconds, perSecond() * 60, (double) Nanos.MINUTE, now);
  }

  private double perSecond() {
    return start * (cycles <= 1 ? 1 + CLIMB * cycles : (1 + CLIMB) * Math.pow(16, cycles - 1));
  }

  /** Returns the pace as a rate a minute. */
  Rate rate() {
    long amount = Math.clamp(Math.round(perSecond() * 60), 1, Checks.MAX_TOKENS);
    return new Rate(
        meter, amount, Duration.ofMinutes(1), Math.clamp((long) bucket.capacity(), 1, amount));
  }

  double available(long now) {
    return bucket.available(now);
  }
}
