package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Bucket;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import org.jspecify.annotations.Nullable;

/**
 * Our picture of a counter that the provider reports on. Between replies it follows our charges.
 * Each reply sets it anew, to the remainder less all that was sent since that call, and so takes in
 * other users of the key and the errors of our estimates.
 */
final class Gauge {
  /** A limit that is not mentioned for this long, or for its period, may no longer hold. */
  private static final long LIFETIME = Nanos.HOUR;

  /** A reading that is this share of the limit below what we expected is a surprise. */
  private static final double SURPRISE = 0.25;

  /**
   * Remainders are rounded to thousands, which against a limit below this looks like a surprise.
   */
  private static final long COARSE = 20_000;

  private static final long FIRST_PROBE = Nanos.SECOND;

  /** Just above a minute, so that an honest limit for the minute is never probed. */
  private static final long SLOWEST_PROBE = 62 * Nanos.SECOND;

  /**
   * Left for estimates that prove low. In a bucket that costs no throughput; in a window it does.
   */
  private static final double BUCKET_CUSHION = 0.1;

  private static final double WINDOW_CUSHION = 0.01;

  /** How much dearer than we think the calls may be that no remainder has yet taken in. */
  private static final double ESTIMATE_ERROR = 0.15;

  final Meter meter;
  private final Bucket level = new Bucket(1, 1, 1);
  private final Window window;
  private final Markup markup = new Markup();
  private Rate rate;
  private Reading last;
  private @Nullable Send latest;
  private long heard;

  // The replies of calls that left together: how many there were, and the one with least left.
  private int crowdReplies;
  private Reading lowest;

  /** What is booked at our own prices. */
  private double unconfirmed;

  private long probeInterval;
  private long nextProbe;
  private long doubtedAt;
  private @Nullable Send probe;
  private int servedProbes;

  /** The remainder when the probe was sent. A figure that stays there is stuck. */
  private long beforeProbe;

  /** Whether the probe's own reply showed a live counter with something left after it. */
  private boolean probeHadRoom;

  private boolean surprised;

  /** Whether calls got through that it had no room for. It then holds nobody until a 429. */
  private boolean disproved;

  private long lastRefusal = Nanos.LONG_AGO;

  Gauge(Reading first, Rate rate, ChargingRule rule) {
    this.meter = first.meter();
    this.last = first;
    this.lowest = first;
    this.rate = rate;
    this.window = new Window(rule.refill() == ChargingRule.Refill.WINDOWED);
  }

  Rate rate() {
    return rate;
  }

  boolean isStated() {
    return last.limit() > 0;
  }

  boolean isWindowed() {
    return window.isFixed();
  }

  boolean isDisproved() {
    return disproved;
  }

  /** Without remainders a raise would go unseen, so such a limit soon lapses. */
  boolean isStale(long now) {
    long period = Nanos.of(rate.period());
    return now - heard > (last.remaining() < 0 ? 2 * period : Math.max(LIFETIME, period));
  }

  /** Takes in a reading of the limit {@code rate}, and returns false if it is out of date. */
  boolean read(
      Reading reading, Rate rate, Send send, Spending spending, ChargingRule rule, long now) {
    if (send.equals(probe)) {
      probeHadRoom = reading.remaining() > 0 && reading.remaining() != beforeProbe;
    }
    Send before = latest;
    if (before != null && send.number < before.number) {
      boolean overtaken = before.time - send.time < 2 * Spending.OVERTAKING;
      if (overtaken
          && reading.remaining() >= 0
          && reading.limit() == last.limit()
          && !window.hasEndedSince(send.time)) {
        correct(reading, before, available(now), spending, rule, now);
      }
      return overtaken;
    }
    long period = Nanos.of(rate.period());
    double believed =
        before == null
            ? rate.amount()
                - markup.of(
                    reading.remaining() < 0
                        ? send.price.on(meter)
                        : spending.pricedSince(null, meter))
            : available(now);
    if (before != null && rate.amount() != this.rate.amount()) {
      believed =
          Math.min(believed, (double) rate.amount())
              + Math.max(0, rate.amount() - this.rate.amount());
    }
    markup.observe(
        reading,
        send,
        last,
        before,
        window.isFixed() ? 0 : level.refill(before == null ? 0 : send.time - before.time));
    boolean isNew = before == null || (isStated() && rate.amount() < this.rate.amount());
    this.rate = rate;
    last = reading;
    latest = send;
    heard = now;
    window.read(reading, period, send.time, now);
    level.resize(
        reading.size(rate),
        (double) rate.amount(),
        window.isFixed() ? Double.MAX_VALUE : (double) period,
        now);
    double reported =
        reading.remaining() < 0 ? believed : implied(reading, send, spending, rule, now);
    if (before == null
        || !send.spent.surelyAhead().equals(before.spent.surelyAhead())
        || reading.limit() != lowest.limit()
        || window.hasEndedSince(before.time)) {
      crowdReplies = 0;
    }
    if (reading.remaining() >= 0) {
      correct(reading, send, before == null ? reported : believed, spending, rule, now);
    } else {
      level.set(believed, now);
    }

    double gain =
        (reported - believed)
            / Math.max(
                rate.amount(), meter == Meter.REQUESTS || meter == Meter.TOKENS ? 1 : COARSE);
    // Remainders that may or may not include deposits jump about, and prove nothing.
    gain = send.deposits > 0 && meter != Meter.REQUESTS ? 0 : gain;
    disproved |= surprised && gain > SURPRISE && !window.isFixed();
    surprised = gain < -SURPRISE;
    if (surprised || isNew) {
      doubtedAt = now;
      probeAfter(FIRST_PROBE, now);
    } else if (send.time > doubtedAt) {
      probeAfter(2 * probeInterval, now);
    }
    return true;
  }

  private void probeAfter(long interval, long now) {
    probeInterval = Math.min(interval, SLOWEST_PROBE);
    nextProbe = now + probeInterval;
  }

  /**
   * Sets the level by a remainder. Calls that leave together arrive in any order, so the lowest of
   * their remainders counts, and those that have not replied may or may not be in it.
   */
  private void correct(
      Reading reading,
      Send newest,
      double believed,
      Spending spending,
      ChargingRule rule,
      long now) {
    lowest = crowdReplies++ == 0 || reading.remaining() < lowest.remaining() ? reading : lowest;
    QuotaCost crowd = newest.spent.priced().minus(newest.spent.surelyAhead());
    double unsure =
        markup.of(crowd.on(meter)) * Math.max(0, 1 - (double) crowdReplies / crowd.requests());
    double reported = implied(lowest, newest, spending, rule, now);
    level.set(Math.clamp(believed, reported - unsure, reported), now);
    unconfirmed = Math.max(0, unsure + lowest.remaining() - reported);
  }

  /** Returns the level now, if a reading describes the moment at which {@code send} arrived. */
  private double implied(
      Reading reading, Send send, Spending spending, ChargingRule rule, long now) {
    // Output that is yet to be produced is not in the provider's figure.
    boolean produced = meter == Meter.OUTPUT_TOKENS || meter == Meter.TOKENS;
    long unseen =
        produced && rule.basis() == ChargingRule.Basis.AS_PRODUCED ? send.spent.heldOutput() : 0;
    double since = markup.of(unseen + spending.pricedSince(send, meter));
    since += markup.isNone() ? spending.correctedSince(send.spent, meter) : 0;
    return reading.remaining() + level.refill(now - send.time) - since;
  }

  double available(long now) {
    if (window.rollsOver(now)) {
      level.set(level.capacity(), now);
      unconfirmed = 0;
    }
    return level.available(now);
  }

  /** Returns how long the provider's figures say that a call must wait. */
  long statedWait(QuotaCost price, QuotaCost spare, boolean cushioned, long now) {
    double cost = cost(price);
    // Waiting cannot help a call that is larger than the limit, and our price may be wrong.
    if (disproved || cost > rate.amount()) {
      return 0;
    }
    double share =
        window.isFixed()
            ? (meter == Meter.REQUESTS
                ? 0
                : WINDOW_CUSHION + ESTIMATE_ERROR * (cost + unconfirmed) / level.capacity())
            : BUCKET_CUSHION;
    double cushion = cushioned ? Math.floor(share * level.capacity()) + spare.on(meter) : 0;
    double wanted = level.levelFor(cost, cushion);
    if (available(now) >= wanted) {
      return 0;
    }
    return window.isFixed() ? window.timeLeft(now) : level.waitFor(wanted, now);
  }

  long delay(QuotaCost price, QuotaCost spare, Leeway leeway, long now) {
    return Math.min(
        statedWait(price, spare, isCushioned(leeway, now), now), Math.max(0, nextProbe - now));
  }

  boolean isCushioned(Leeway leeway, long now) {
    return leeway == Leeway.WAITS
        || leeway == Leeway.QUEUE_FULL
        || now - lastRefusal < 5 * Nanos.MINUTE;
  }

  private double cost(QuotaCost price) {
    return markup.of(price.on(meter));
  }

  void book(Send send) {
    long now = send.time;
    double cost = cost(send.price);
    if (cost <= rate.amount()) {
      double available = available(now);
      if (available < cost && now >= nextProbe) {
        if (available < cost / 2 && (probe == null || probe.isTurnedAway())) {
          probe = send;
          probeHadRoom = false;
          beforeProbe = last.remaining();
        }
        probeAfter(2 * probeInterval, now);
      }
      level.book(cost, now, now);
      unconfirmed += cost;
    }
  }

  /** A probe that was served disproves it, unless newer figures have shown the room for that. */
  void served(Send send, long now) {
    if (send.equals(probe)) {
      boolean unexplained =
          (latest != null && latest.number < send.number)
              || (!probeHadRoom && lowest.remaining() < cost(send.price) / 2);
      servedProbes = unexplained ? servedProbes + 1 : 0;
      // Output is counted as it is produced, so a call can start on the very last of it.
      disproved |= servedProbes >= (meter == Meter.OUTPUT_TOKENS ? 3 : 1);
      nextProbe = unexplained ? Math.min(nextProbe, now + FIRST_PROBE) : nextProbe;
      probe = null;
    }
  }

  void reprice(Send send, QuotaCost change, long now) {
    if (markup.isNone() && !window.hasEndedSince(send.time)) {
      level.book((double) change.on(meter), now, now);
    }
  }

  /** Takes back the tokens of a call that was turned away, unless a remainder already has. */
  void cancel(Send send, long now) {
    markup.discard();
    double cost = cost(send.price);
    boolean booked = cost <= rate.amount() || heard > send.time;
    if (meter != Meter.REQUESTS && booked && (latest == null || send.number > latest.number)) {
      level.book(-cost, now, now);
    }
  }

  /** Returns whether the remainder that came with a 429 accounts for it. */
  boolean explains(Send throttled, long now) {
    boolean explains =
        throttled.equals(latest)
            && last.remaining() >= 0
            && last.remaining()
                < Math.max(1, 1.5 * cost(throttled.price))
                    + (meter == Meter.REQUESTS ? 0 : 2 * throttled.deposits);
    if (explains) {
      disproved = false;
      servedProbes = 0;
      lastRefusal = now;
    }
    return explains;
  }

  /**
   * Returns whether it is a limit without a remainder, given in the reply to this call or later.
   */
  boolean statesOnlyLimit(Send send) {
    return last.remaining() < 0 && heard >= send.time;
  }
}
