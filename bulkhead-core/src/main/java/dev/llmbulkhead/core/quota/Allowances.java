package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats.Level;
import dev.llmbulkhead.quota.Rate;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** Every allowance in force, configured or learned, and the booking of charges on all of them. */
final class Allowances {
  /** A tab's room on a meter that nothing limits: ample, and far from overflow. */
  private static final long UNLIMITED = 1L << 60;

  final History history = new History();

  Lessons lessons = new Lessons(history);

  private List<RateLimit> configured = List.of();

  // Flat copies, made anew whenever the configuration or the lessons change.
  private RateLimit[] limits = {};
  private Allowance[] learned = {};
  private Allowance[] all = {};
  private List<Rate> ceilings = List.of();

  List<RateLimit> configured() {
    return configured;
  }

  Allowance[] all() {
    return all;
  }

  /** Returns the rates that no single call may be larger than. */
  List<Rate> ceilings() {
    return ceilings;
  }

  /** Returns the rate whose allowance gives the longest wait, or null if none gives any. */
  @Nullable Rate slowest(ToLongFunction<Allowance> waitOf) {
    Rate slowest = null;
    long longest = 0;
    for (Allowance allowance : all) {
      long wait = waitOf.applyAsLong(allowance);
      Rate rate = wait > longest ? rateOf(allowance) : null;
      if (rate != null) {
        slowest = rate;
        longest = wait;
      }
    }
    return slowest;
  }

  /** Returns null for a ramp, which keeps no rate that the user or the provider has named. */
  private @Nullable Rate rateOf(Allowance allowance) {
    for (RateLimit limit : limits) {
      if (limit.allowances.contains(allowance)) {
        return limit.rate;
      }
    }
    return allowance instanceof Mirror mirror ? mirror.rate : null;
  }

  void configure(Quota quota, long now) {
    List<RateLimit> next = new ArrayList<>();
    for (Rate rate : quota.rates()) {
      RateLimit limit = new RateLimit(rate, quota.rule(), history.lastCall() + 1);
      for (RateLimit previous : configured) {
        if (previous.hasSameMeterAndPeriod(rate)) {
          limit.inherit(previous, now);
        }
      }
      next.add(limit);
    }
    configured = next;
    flatten(now);
  }

  /** Takes up what feedback has just taught. */
  void relearn(long now) {
    lessons.gather(now);
    flatten(now);
  }

  /**
   * A provider that never settles charges by an estimate of its own, which only its remainders
   * reveal. Where it reports on the very limit that is configured, and has more left than we
   * counted, the difference is refunded.
   */
  void refundOvercharge(Meter meter, ChargingRule rule, long now) {
    if (rule.refunds() || meter == Meter.REQUESTS) {
      return;
    }
    for (Mirror mirror : lessons.reported.mirrors()) {
      if (mirror.meter == meter && mirror.stated && mirror.heard == now) {
        Rate reported = rule.rate(meter, mirror.rate.amount(), mirror.rate.period());
        for (RateLimit limit : configured) {
          if (limit.rate.equals(reported)) {
            limit.raiseTo(mirror.available(now), now);
          }
        }
      }
    }
  }

  void forget(long now) {
    lessons = new Lessons(history);
    flatten(now);
  }

  void advance(long now) {
    history.advance(now);
    if (lessons.isDueForReview(now)) {
      relearn(now);
    }
  }

  private void flatten(long now) {
    List<RateLimit> counted = new ArrayList<>(configured);
    counted.addAll(lessons.counted());
    List<Allowance> every = new ArrayList<>(lessons.allowances());
    counted.forEach(limit -> every.addAll(limit.allowances));
    limits = counted.toArray(RateLimit[]::new);
    learned = lessons.allowances().toArray(Allowance[]::new);
    all = every.toArray(Allowance[]::new);
    ceilings = lessons.reported.recent(now);
    configured.forEach(limit -> ceilings.add(limit.rate));
    ceilings.removeIf(rate -> rate.amount() == 0 || rate.meter() == Meter.REQUESTS);
  }

  /** Books a new call, and fills in its stamp. */
  void take(Charge charge, long now) {
    Stamp stamp = charge.stamp;
    history.number(stamp, now);
    for (Allowance allowance : all) {
      allowance.book(charge.cost(allowance.meter), stamp, now);
    }
    history.take(charge.costs());
    history.describe(stamp);
    if (learned.length > 0) {
      lessons.reported.predict(stamp);
    }
  }

  /** Books an amount on one meter, for the call or calls of a stamp. */
  void book(Meter meter, long amount, Stamp sent, long now) {
    for (Allowance allowance : learned) {
      if (allowance.meter == meter) {
        allowance.book(amount, sent, now);
      }
    }
    count(meter, amount, sent, now);
  }

  /** Takes back the tokens of a call that the provider refused outright. The request counts. */
  void cancelTokens(Charge charge, long now) {
    for (Allowance allowance : learned) {
      if (allowance.meter != Meter.REQUESTS) {
        allowance.cancel(charge.cost(allowance.meter), charge.stamp, now);
      }
    }
    for (Meter meter : Amounts.METERS) {
      if (meter != Meter.REQUESTS) {
        count(meter, -charge.cost(meter), charge.stamp, now);
      }
    }
  }

  private void count(Meter meter, long amount, Stamp sent, long now) {
    for (RateLimit limit : limits) {
      if (limit.rate.meter() == meter && limit.hasBooked(sent)) {
        for (Allowance allowance : limit.allowances) {
          allowance.book(amount, sent, now);
        }
      }
    }
    history.spend(meter, amount);
  }

  /** Returns what a tab may spend on each meter. Only configured limits are in force. */
  Amounts roomForTab(Forecast forecast, long now) {
    Amounts room = new Amounts();
    for (Meter meter : Amounts.METERS) {
      double free = (double) (meter == Meter.REQUESTS ? Tab.MOST_CALLS : UNLIMITED);
      for (RateLimit limit : configured) {
        if (limit.rate.meter() == meter) {
          free = Math.min(free, limit.available(now) - forecast.spare(meter));
          free = Math.min(free, limit.worth(Tab.WORTH));
        }
      }
      room.add(meter, (long) Math.floor(free));
    }
    return room;
  }

  /** Books all that was spent on a tab. */
  void close(Tab tab, long now) {
    history.number(tab.stamp, now);
    for (Meter meter : Amounts.METERS) {
      book(meter, tab.spent(meter), tab.stamp, now);
    }
    history.describe(tab.stamp);
  }

  List<Level> levels(long now) {
    List<Level> levels = new ArrayList<>();
    for (RateLimit limit : configured) {
      levels.add(Levels.of(limit.rate, limit.available(now), false));
    }
    levels.addAll(lessons.levels(now));
    return Levels.tightest(levels);
  }
}
