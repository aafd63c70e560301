package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.ChargingRule.Refill;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import java.util.List;

/** A rate that is kept by our own count alone, and the allowances that enforce it. */
final class RateLimit {
  /**
   * Calls that leave a span apart may arrive a little closer. Where no headroom absorbs that, spans
   * are stretched by this share, up to {@link #MOST_TRANSIT}.
   */
  private static final double TRANSIT_SHARE = 0.03;

  private static final long MOST_TRANSIT = Nanos.SECOND / 4;

  final Rate rate;

  /** The first spans the whole period; any others keep a smaller burst. */
  final List<Allowance> allowances;

  /** Calls before this one were never booked here, so their settlement is not either. */
  private long firstCall;

  RateLimit(Rate rate, ChargingRule rule, long firstCall) {
    this.rate = rate;
    this.firstCall = firstCall;
    boolean windowed = rule.refill() == Refill.WINDOWED && rate.amount() > 0;
    this.allowances = windowed ? windows(rate, rule) : List.of(bucket(rate, rule));
  }

  private static Bucket bucket(Rate rate, ChargingRule rule) {
    double period = (double) Nanos.of(rate.period());
    if (rule.headroom() > 0 && rate.burst() == 1 && rate.amount() > 0) {
      period = (double) stretched(period / rate.amount()) * rate.amount();
    }
    return new Bucket(rate.meter(), (double) rate.burst(), (double) rate.amount(), period);
  }

  private static List<Allowance> windows(Rate rate, ChargingRule rule) {
    double period = (double) Nanos.of(rate.period());
    boolean requests = rate.meter() == Meter.REQUESTS;
    long capacity = rate.amount() - (requests ? 0 : (long) (rate.amount() * rule.headroom()));
    var whole = new SlidingWindow(rate.meter(), capacity, stretched(period));
    if (rate.burst() >= capacity) {
      return List.of(whole);
    }
    if (!requests) {
      // Calls of mixed sizes would leave much of a short window unused.
      return List.of(whole, bucket(rate, rule));
    }
    // Requests are also checked in short windows: of a second, or of ten.
    long sixth = rate.amount() / 6;
    return sixth > rate.burst()
        ? List.of(whole, shortWindow(rate, rate.burst()), shortWindow(rate, sixth))
        : List.of(whole, shortWindow(rate, rate.burst()));
  }

  private static SlidingWindow shortWindow(Rate rate, long capacity) {
    double span = (double) Nanos.of(rate.period()) * capacity / rate.amount();
    return new SlidingWindow(rate.meter(), capacity, stretched(span));
  }

  private static long stretched(double span) {
    return Math.max(1, Nanos.ceil(span + Math.min(span * TRANSIT_SHARE, (double) MOST_TRANSIT)));
  }

  boolean hasSameMeterAndPeriod(Rate other) {
    return rate.meter() == other.meter() && rate.period().equals(other.period());
  }

  /** Takes over what was spent under the limit that this one replaces. */
  void inherit(RateLimit previous, long now) {
    firstCall = previous.firstCall;
    for (int i = 0; i < Math.min(allowances.size(), previous.allowances.size()); i++) {
      Allowance from = previous.allowances.get(i);
      double spent = from.capacity() - from.available(now);
      if (allowances.get(i) instanceof Bucket bucket) {
        // A sharp cut must not turn a moment's use of the old rate into hours of debt.
        double deepest = Math.max((double) rate.amount(), -from.available(now));
        double level = bucket.capacity() - spent;
        bucket.set(rate.amount() == 0 ? level : Math.max(level, -deepest), now);
      } else if (allowances.get(i) instanceof SlidingWindow window) {
        if (from instanceof SlidingWindow earlier) {
          window.inherit(earlier, now);
        } else {
          window.add((long) Math.ceil(spent), now);
        }
      }
    }
  }

  /** Books what was spent in the last period, before this limit was known. */
  void replay(History history, long now) {
    long known = Math.min(Nanos.of(rate.period()), (History.SECONDS - 1) * Nanos.SECOND);
    Stamp none = new Stamp(ChargingRule.SETTLED, false);
    for (long time = now - known; time <= now; time += Nanos.SECOND) {
      long next = time + Nanos.SECOND;
      long spent = history.since(rate.meter(), time) - history.since(rate.meter(), next);
      if (time >= 0 && spent > 0) {
        allowances.getFirst().book(spent, none, time);
      }
    }
  }

  /** Forgives charges until {@code level} is available. */
  void raiseTo(double level, long now) {
    if (allowances.getFirst() instanceof Bucket bucket) {
      bucket.set(Math.max(level, bucket.available(now)), now);
    } else if (allowances.getFirst() instanceof SlidingWindow window) {
      window.forgive((long) (level - window.available(now)));
    }
  }

  boolean hasBooked(Stamp sent) {
    return sent.call >= firstCall;
  }

  /** Returns whether more was spent than the whole period allows. */
  boolean isOverspent(long now) {
    return allowances.getFirst().available(now) < 0;
  }

  double available(long now) {
    double least = Double.MAX_VALUE;
    for (Allowance allowance : allowances) {
      least = Math.min(least, allowance.available(now));
    }
    return least;
  }

  /** Returns what this rate allows over a length of time. */
  double worth(long nanos) {
    return (double) rate.amount() * nanos / Nanos.of(rate.period());
  }
}
