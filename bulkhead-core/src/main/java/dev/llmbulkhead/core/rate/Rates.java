package dev.llmbulkhead.core.rate;

import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The rates of one quota, and what has been spent of them. */
public final class Rates {
  private RateLimit[] limits = {};

  /** Counts the changes of rates, so that no rate refunds what it never charged. */
  private long edition;

  /** Makes rates with nothing spent. */
  public Rates(Quota quota) {
    change(quota, 0);
  }

  /** Swaps in other rates. One with the same meter and period keeps what was spent. */
  public void change(Quota quota, long now) {
    edition++;
    List<RateLimit> next = new ArrayList<>();
    for (Rate rate : quota.rates()) {
      var limit = new RateLimit(rate, quota.rule());
      limit.firstEdition = edition;
      for (RateLimit previous : limits) {
        Rate old = previous.rate();
        if (old.meter() == rate.meter() && old.period().equals(rate.period())) {
          limit.inherit(previous, now);
        }
      }
      next.add(limit);
    }
    limits = next.toArray(RateLimit[]::new);
  }

  /** Forgets all that was spent. */
  public void reset(Quota quota, long now) {
    limits = new RateLimit[0];
    change(quota, now);
  }

  public List<RateLimit> limits() {
    return List.of(limits);
  }

  public boolean isEmpty() {
    return limits.length == 0;
  }

  public long edition() {
    return edition;
  }

  /** Returns how much of the tightest rate's burst is spent, from 0 to 1. */
  public double load(long now) {
    double load = 0;
    for (RateLimit limit : limits) {
      load = Math.max(load, 1 - limit.available(now) / Math.max(1, limit.rate().burst()));
    }
    return load;
  }

  /** Returns the time until a call could start and leave {@code spare} over. */
  public long delay(QuotaCost cost, QuotaCost spare, long now) {
    RateLimit slowest = slowest(cost, spare, now);
    return slowest == null ? 0 : delay(slowest, cost, spare, now);
  }

  /** Returns the rate that would hold a call back the longest, or null if none would. */
  public @Nullable RateLimit slowest(QuotaCost cost, QuotaCost spare, long now) {
    RateLimit slowest = null;
    long longest = 0;
    for (RateLimit limit : limits) {
      long delay = delay(limit, cost, spare, now);
      if (delay > longest) {
        slowest = limit;
        longest = delay;
      }
    }
    return slowest;
  }

  private static long delay(RateLimit limit, QuotaCost cost, QuotaCost spare, long now) {
    Meter meter = limit.rate().meter();
    return limit.delay((double) cost.on(meter), (double) spare.on(meter), now);
  }

  /** Returns the time until a call could start and leave enough for the one {@code ahead} to. */
  public long delayBeside(QuotaCost ahead, QuotaCost cost, QuotaCost spare, long now) {
    long delay = 0;
    for (RateLimit limit : limits) {
      Meter meter = limit.rate().meter();
      for (Allowance allowance : limit.allowances) {
        double both =
            cost.on(meter) + allowance.levelFor((double) ahead.on(meter), (double) spare.on(meter));
        delay =
            Math.max(
                delay, both <= allowance.capacity() ? allowance.waitFor(both, now) : Nanos.FOREVER);
      }
    }
    return delay;
  }

  /**
   * Returns a delay that a call is sure to have, even after {@code refunds}. A rate of 0 does not
   * count: it lasts only until the limits are changed.
   */
  public long leastDelay(QuotaCost cost, QuotaCost refunds, long now) {
    long least = 0;
    for (RateLimit limit : limits) {
      Meter meter = limit.rate().meter();
      for (Allowance allowance : limit.allowances) {
        double level = allowance.levelFor((double) cost.on(meter), 0) - refunds.on(meter);
        least = Math.max(least, limit.rate().amount() == 0 ? 0 : allowance.waitFor(level, now));
      }
    }
    return least;
  }

  /** Returns a rate that could never hold a call of this cost, or null if there is none. */
  public @Nullable Rate tooSmallFor(QuotaCost cost) {
    for (RateLimit limit : limits) {
      Rate rate = limit.rate();
      if (rate.amount() > 0 && cost.on(rate.meter()) > rate.largestCall()) {
        return rate;
      }
    }
    return null;
  }

  /** Books a charge, or a change to one that was booked at this time under this edition. */
  public void book(QuotaCost cost, long chargedIn, long chargedAt, long now) {
    for (RateLimit limit : limits) {
      long amount = cost.on(limit.rate().meter());
      if (amount != 0 && chargedIn >= limit.firstEdition) {
        for (Allowance allowance : limit.allowances) {
          allowance.book((double) amount, chargedAt, now);
        }
      }
    }
  }
}
