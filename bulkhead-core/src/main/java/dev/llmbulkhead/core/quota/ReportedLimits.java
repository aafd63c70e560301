package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.ChargingRule.Refill;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The limits that the provider has reported. Each meter has two slots, for a short period and a
 * long one, since a provider may report now its limit for the minute and now that for the day.
 */
final class ReportedLimits {
  private static final int SLOTS = 2 * Amounts.METERS.size();
  private static final long LONG_PERIOD = 10 * Nanos.MINUTE;

  /** A limit that is not mentioned for this long, or for its period, may no longer hold. */
  private static final long LIFETIME = Nanos.HOUR;

  /** Calls are refused as too large only on recent word, or a raise could never be noticed. */
  private static final long RECENT = 5 * Nanos.MINUTE;

  /** A limit that came without a remainder, and which we therefore keep by our own count. */
  private record Counted(RateLimit limit, long heard) {}

  private final History history;
  private final @Nullable Mirror[] mirrors = new Mirror[SLOTS];
  private final @Nullable Counted[] counted = new Counted[SLOTS];

  private boolean changed;

  ReportedLimits(History history) {
    this.history = history;
  }

  /**
   * Takes in a reading, and returns false if it was out of date.
   *
   * @param configured the user's rates, which stand in for what the reading leaves out
   */
  boolean read(
      Reading reading,
      @Nullable Charge charge,
      ChargingRule rule,
      List<Rate> configured,
      long now) {
    Meter meter = reading.meter();
    Stamp sent = charge != null ? charge.stamp : stampOfNow(rule, now);
    Rate known = known(reading, configured);
    long assumed = known == null ? Nanos.MINUTE : Nanos.of(known.period());
    boolean windowed = rule.refill() == Refill.WINDOWED;
    long period =
        reading.period() > 0
            ? reading.period()
            : windowed
                ? reading.windowPeriod(assumed)
                : reading.bucketPeriod(assumed, now - sent.time);
    int slot = slot(meter, period);
    if (reading.remaining() < 0) {
      Rate rate = rule.rate(meter, reading.limit(), Duration.ofNanos(period));
      count(slot, windowed ? smoothed(rate) : rate, rule, now);
      return true;
    }

    Mirror mirror = mirrors[slot];
    if (mirror != null && charge != null && mirror.isOutOfDate(sent)) {
      return false;
    }
    long cost = charge != null ? charge.cost(meter) : 1;
    long amount = reading.limit();
    if (amount < 0) {
      long seen = Math.clamp(reading.remaining() + cost, 1, Checks.MAX_TOKENS);
      amount = Math.max(seen, known == null ? 0 : known.amount());
    }
    Rate rate = new Rate(meter, amount, Duration.ofNanos(period), amount);
    if (mirror == null || !mirror.rule.equals(rule)) {
      mirror =
          windowed
              ? new WindowMirror(slot, rate, rule, history)
              : new BucketMirror(slot, rate, rule, history, now);
      mirrors[slot] = mirror;
      changed = true;
    }
    changed |= !rate.equals(mirror.rate) || mirror.stated != (reading.limit() > 0);
    mirror.stated = reading.limit() > 0;
    mirror.exhausted = reading.remaining() < Math.max(cost, amount / 20);
    mirror.rate = rate;
    mirror.heard = now;
    if (charge != null) {
      mirror.read(reading, sent, cost, now);
    } else {
      mirror.readUnplaced(reading, sent, now);
    }
    if (counted[slot] != null && mirror.stated) {
      count(slot, rule.rate(meter, amount, rate.period()), rule, now);
    }
    return true;
  }

  /**
   * With no remainders, we cannot see what others have taken of a window. Were all of it let out at
   * once, a whole herd would find out together.
   */
  private static Rate smoothed(Rate rate) {
    long burst = Math.clamp(rate.amount() / 4, 1, rate.burst());
    return new Rate(rate.meter(), rate.amount(), rate.period(), burst);
  }

  private Stamp stampOfNow(ChargingRule rule, long now) {
    Stamp stamp = new Stamp(rule, false);
    stamp.time = now;
    history.describe(stamp);
    return stamp;
  }

  /** Returns the rate that a reading most likely speaks of, if one is known. */
  private @Nullable Rate known(Reading reading, List<Rate> configured) {
    for (Mirror mirror : mirrors) {
      if (mirror != null && reading.maySpeakOf(mirror.rate)) {
        return mirror.rate;
      }
    }
    return configured.stream().filter(reading::maySpeakOf).findFirst().orElse(null);
  }

  private static int slot(Meter meter, long period) {
    return 2 * Amounts.METERS.indexOf(meter) + (period >= LONG_PERIOD ? 1 : 0);
  }

  private void count(int slot, Rate rate, ChargingRule rule, long now) {
    Counted previous = counted[slot];
    if (previous != null && previous.limit().rate.equals(rate)) {
      counted[slot] = new Counted(previous.limit(), now);
      return;
    }
    RateLimit limit = new RateLimit(rate, rule, history.lastCall() + 1);
    if (previous != null) {
      limit.inherit(previous.limit(), now);
    } else {
      limit.replay(history, now);
    }
    counted[slot] = new Counted(limit, now);
    changed = true;
  }

  /** Returns whether a 429 is one that the reported limits will prevent from now on. */
  boolean explain(@Nullable Meter meter, long sentAt, long now) {
    Predicate<Meter> named = other -> meter == null || meter == other;
    return mirrors().stream().anyMatch(m -> named.test(m.meter) && m.exhausted && m.heard >= sentAt)
        || counted().stream().anyMatch(c -> named.test(c.rate.meter()) && c.isOverspent(now));
  }

  /** Returns whether the provider reports what is left of a limit on tokens. */
  boolean showsTokens() {
    return mirrors().stream().anyMatch(mirror -> mirror.meter != Meter.REQUESTS);
  }

  /**
   * Spreads the reported requests a minute over its seconds, as providers may demand without their
   * headers showing it. Returns false if that was not possible, or was already being done.
   */
  boolean spreadRequests(ChargingRule rule, long now) {
    int slot = slot(Meter.REQUESTS, Nanos.MINUTE);
    Mirror mirror = mirrors[slot];
    if (mirror == null || counted[slot] != null) {
      return false;
    }
    Rate spread = rule.rate(Meter.REQUESTS, mirror.rate.amount(), mirror.rate.period());
    if (spread.burst() == spread.amount()) {
      return false;
    }
    count(slot, spread, rule, now);
    return true;
  }

  /** Returns the rates that the provider has lately named. */
  List<Rate> recent(long now) {
    List<Rate> rates = new ArrayList<>();
    for (int slot = 0; slot < SLOTS; slot++) {
      Mirror mirror = mirrors[slot];
      if (mirror != null && mirror.stated && now - mirror.heard < RECENT) {
        rates.add(mirror.rate);
      }
      Counted other = counted[slot];
      if (other != null && now - other.heard() < RECENT) {
        rates.add(other.limit().rate);
      }
    }
    return rates;
  }

  /** Records in a stamp what the provider should have left after its call. */
  void predict(Stamp stamp) {
    for (Mirror mirror : mirrors) {
      if (mirror != null) {
        if (stamp.expected == null) {
          stamp.expected = new double[SLOTS];
          Arrays.fill(stamp.expected, Double.NaN);
        }
        stamp.expected[mirror.slot] = mirror.believed(stamp.time);
      }
    }
  }

  /** Returns whether a limit has been added or resized since the last {@link #expire}. */
  boolean hasChanged() {
    return changed;
  }

  /** Drops the limits that have not been mentioned for too long. */
  void expire(long now) {
    changed = false;
    for (int slot = 0; slot < SLOTS; slot++) {
      Mirror mirror = mirrors[slot];
      if (mirror != null && isStale(mirror.rate, now - mirror.heard)) {
        mirrors[slot] = null;
      }
      Counted other = counted[slot];
      if (other != null && isStale(other.limit().rate, now - other.heard())) {
        counted[slot] = null;
      }
    }
  }

  private static boolean isStale(Rate rate, long age) {
    return age > Math.max(LIFETIME, Nanos.of(rate.period()));
  }

  List<Mirror> mirrors() {
    List<Mirror> present = new ArrayList<>();
    for (Mirror mirror : mirrors) {
      if (mirror != null) {
        present.add(mirror);
      }
    }
    return present;
  }

  List<RateLimit> counted() {
    List<RateLimit> present = new ArrayList<>();
    for (Counted other : counted) {
      if (other != null) {
        present.add(other.limit());
      }
    }
    return present;
  }
}
