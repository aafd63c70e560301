package dev.llmbulkhead.core.rate;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import java.util.ArrayList;
import java.util.List;

/** A rate that is kept by our own count, and the allowances that enforce it. */
public final class RateLimit {
  /**
   * Calls that leave a span apart may arrive a little closer. Where no headroom absorbs that, spans
   * are stretched by this share, up to {@link #MOST_TRANSIT}.
   */
  private static final double TRANSIT_SHARE = 0.03;

  private static final long MOST_TRANSIT = Nanos.SECOND / 4;

  private final Rate rate;

  /** The first spans the whole period; any others keep a smaller burst. */
  final Allowance[] allowances;

  /** The first of its owner's editions that had this rate; earlier calls were not booked here. */
  long firstEdition;

  RateLimit(Rate rate, ChargingRule rule) {
    this.rate = rate;
    this.allowances = allowancesOf(rate, rule).toArray(Allowance[]::new);
  }

  private static List<Allowance> allowancesOf(Rate rate, ChargingRule rule) {
    long period = Nanos.of(rate.period());
    boolean providerWindows = rule.refill() == ChargingRule.Refill.WINDOWED;
    // A bucket would let twice its amount through in one period. Above a minute, users mean a cap.
    if (!providerWindows && period <= Nanos.MINUTE) {
      return List.of(bucket(rate, rule));
    }
    boolean requests = rate.meter() == Meter.REQUESTS;
    double headroom = providerWindows && !requests ? rule.headroom() : 0;
    long capacity = rate.amount() - (long) (rate.amount() * headroom);
    List<Allowance> all = new ArrayList<>();
    all.add(new SlidingWindow(capacity, providerWindows ? stretched((double) period) : period));
    if (rate.burst() < capacity) {
      all.addAll(burstOf(rate, rule));
    }
    return all;
  }

  /**
   * Returns what would keep a rate of requests if the provider checked it by the second, or nothing
   * if its rule makes no such guess about this rate.
   */
  public static List<Allowance> bySecond(Rate rate, ChargingRule rule) {
    long period = Nanos.of(rate.period());
    long span = Nanos.of(rule.requestSpan());
    boolean guessed = rate.meter() == Meter.REQUESTS && span < period && period <= Nanos.MINUTE;
    if (!guessed || rate.amount() == 0 || rate.burst() < rate.amount()) {
      return List.of();
    }
    long burst = (long) ((double) rate.amount() * span / period);
    if (rule.refill() == ChargingRule.Refill.CONTINUOUS) {
      burst -= (long) Math.ceil(burst * rule.headroom());
    }
    return burstOf(new Rate(rate.meter(), rate.amount(), rate.period(), Math.max(1, burst)), rule);
  }

  private static List<Allowance> burstOf(Rate rate, ChargingRule rule) {
    // Calls of mixed sizes would leave much of a short window unused.
    if (rule.refill() == ChargingRule.Refill.CONTINUOUS || rate.meter() != Meter.REQUESTS) {
      return List.of(bucket(rate, rule));
    }
    // Requests are checked in short windows: of a second, or of ten.
    long sixth = rate.amount() / 6;
    return sixth > rate.burst()
        ? List.of(shortWindow(rate, rate.burst()), shortWindow(rate, sixth))
        : List.of(shortWindow(rate, rate.burst()));
  }

  private static Bucket bucket(Rate rate, ChargingRule rule) {
    double period = (double) Nanos.of(rate.period());
    if (rule.headroom() > 0 && rate.burst() == 1 && rate.amount() > 0) {
      period = (double) stretched(period / rate.amount()) * rate.amount();
    }
    return new Bucket((double) rate.burst(), (double) rate.amount(), period);
  }

  private static SlidingWindow shortWindow(Rate rate, long capacity) {
    double span = (double) Nanos.of(rate.period()) * capacity / rate.amount();
    return new SlidingWindow(capacity, stretched(span));
  }

  private static long stretched(double span) {
    return Math.max(1, Nanos.ceil(span + Math.min(span * TRANSIT_SHARE, (double) MOST_TRANSIT)));
  }

  /** Takes over what was spent under the limit that this one replaces. */
  void inherit(RateLimit previous, long now) {
    firstEdition = previous.firstEdition;
    for (int i = 0; i < Math.min(allowances.length, previous.allowances.length); i++) {
      Allowance from = previous.allowances[i];
      if (allowances[i] instanceof SlidingWindow window && from instanceof SlidingWindow old) {
        window.inherit(old);
      } else {
        allowances[i].book(from.capacity() - from.available(now), now, now);
      }
    }
  }

  public Rate rate() {
    return rate;
  }

  public List<Allowance> allowances() {
    return List.of(allowances);
  }

  /** Returns the time until a call of this cost could start and leave {@code spare} over. */
  long delay(double cost, double spare, long now) {
    long delay = 0;
    for (Allowance allowance : allowances) {
      delay = Math.max(delay, allowance.waitFor(allowance.levelFor(cost, spare), now));
    }
    return delay;
  }

  public double available(long now) {
    double least = Double.MAX_VALUE;
    for (Allowance allowance : allowances) {
      least = Math.min(least, allowance.available(now));
    }
    return least;
  }
}
