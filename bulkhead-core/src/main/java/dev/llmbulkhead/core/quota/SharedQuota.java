package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** States a quota's allowances and charges for a store that keeps them for all replicas. */
public final class SharedQuota {
  private SharedQuota() {}

  /** Returns the limits together with the very allowances that a local ledger keeps for them. */
  public static SharedTerms terms(Limits limits) {
    List<SharedTerms.Allowance> all = new ArrayList<>();
    Quota quota = limits.quota().orElse(Quota.settled());
    for (Rate rate : quota.rates()) {
      List<Allowance> own = new RateLimit(rate, quota.rule(), 0).allowances;
      for (int i = 0; i < own.size(); i++) {
        all.add(describe(rate.meter() + "/" + rate.period() + "/" + i, own.get(i), rate));
      }
    }
    return new SharedTerms(limits, all);
  }

  /** The span is how long a fresh allowance takes to bring back its amount. */
  private static SharedTerms.Allowance describe(String name, Allowance fresh, Rate rate) {
    long capacity = (long) fresh.capacity();
    boolean windowed = fresh instanceof SlidingWindow;
    long amount = windowed ? capacity : rate.amount();
    fresh.book(amount, new Stamp(Quota.settled().rule(), false), 0);
    Duration span =
        amount == 0 ? rate.period() : Duration.ofNanos(fresh.waitFor(fresh.capacity(), 0));
    return new SharedTerms.Allowance(name, rate.meter(), capacity, amount, span, windowed, false);
  }

  /** Returns what a call was charged up front. */
  public static QuotaCost upFront(@Nullable Charge charge) {
    return charge == null ? QuotaCost.NONE : QuotaCost.of(charge::cost);
  }

  /** Returns how usage changes a charge that is about to be settled. */
  public static QuotaCost settlement(
      QuotaLedger ledger,
      Charge charge,
      long input,
      long output,
      long cacheRead,
      boolean complete) {
    if (charge.ended || charge.repriced) {
      return QuotaCost.NONE;
    }
    long counted = charge.output == 0 && ledger.ignoresMissingCap() ? 0 : output;
    return QuotaCost.of(
        meter -> {
          long paid = charge.cost(meter);
          return charge.stamp.rule.settled(meter, paid, input, counted, cacheRead, complete) - paid;
        });
  }

  /** Returns the refund for a call whose tokens, it is about to be told, were never counted. */
  public static QuotaCost cancellation(@Nullable Charge charge) {
    return charge == null || charge.repriced
        ? QuotaCost.NONE
        : QuotaCost.of(meter -> meter == Meter.REQUESTS ? 0 : -charge.cost(meter));
  }
}
