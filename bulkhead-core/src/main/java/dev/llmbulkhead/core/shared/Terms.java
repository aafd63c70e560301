package dev.llmbulkhead.core.shared;

import dev.llmbulkhead.core.rate.Allowance;
import dev.llmbulkhead.core.rate.RateLimit;
import dev.llmbulkhead.core.rate.Rates;
import dev.llmbulkhead.core.rate.SlidingWindow;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** States limits for a store, with the very allowances that a replica keeps for their quota. */
final class Terms {
  private Terms() {}

  static SharedTerms of(Limits limits) {
    List<SharedTerms.Allowance> all = new ArrayList<>();
    Quota quota = limits.quota().orElse(Quota.settled());
    for (RateLimit limit : new Rates(quota).limits()) {
      Rate rate = limit.rate();
      List<Allowance> own = new ArrayList<>(limit.allowances());
      own.addAll(RateLimit.bySecond(rate, quota.rule()));
      for (int i = 0; i < own.size(); i++) {
        Allowance each = own.get(i);
        all.add(
            new SharedTerms.Allowance(
                rate.meter() + "/" + rate.period() + "/" + i,
                rate.meter(),
                (long) each.capacity(),
                (long) each.amount(),
                Duration.ofNanos(each.span()),
                each instanceof SlidingWindow && rate.amount() > 0,
                i >= limit.allowances().size()));
      }
    }
    return new SharedTerms(limits, all);
  }
}
