package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A replica's even share of the last known limits. It exists from when the replica falls out of
 * step with the server until it has joined again.
 */
final class Share {
  /** The replica's spending when it was last in step. */
  final QuotaCost heard;

  private final int replicas;
  private Limits limits;
  private List<ShareOfRate> rates = new ArrayList<>();

  /**
   * Starts from the server's last reply.
   *
   * @param last null if there was none
   * @param lastAt when it came
   */
  Share(SharedTerms terms, @Nullable Reply last, long lastAt, QuotaCost heard) {
    this.heard = heard;
    this.replicas = last == null ? 1 : Math.max(1, last.replicas);
    this.limits = terms.limits();
    for (SharedTerms.Allowance allowance : terms.allowances()) {
      double spent = last == null ? 0 : last.spent[rates.size()] / replicas;
      rates.add(new ShareOfRate(allowance, replicas, spent, lastAt));
    }
  }

  /** Takes on new terms, keeping what is spent. */
  void revise(SharedTerms terms, long now) {
    Map<String, Double> spent = owed(now);
    limits = terms.limits();
    rates =
        terms.allowances().stream()
            .map(all -> new ShareOfRate(all, replicas, spent.getOrDefault(all.name(), 0.0), now))
            .toList();
  }

  /** Returns why a call does not fit, or null. One call may pass the share of the budget alone. */
  Gate.@Nullable Denial check(Gate.Demand demand, Holdings held, long now) {
    long budget = limits.tokenBudget().orElse(Long.MAX_VALUE);
    long ceiling = budget - (demand.highPriority() ? 0 : limits.highPriorityReserve());
    boolean call = demand.slots() > 0;
    boolean lacksSlot = call && held.slots * replicas >= limits.maxConcurrent();
    boolean lacksTokens =
        call && held.tokens > 0 && held.tokens + demand.tokens() > ceiling / replicas;
    long wait = 0;
    for (ShareOfRate rate : rates) {
      wait = Math.max(wait, rate.waitFor(demand.cost().on(rate.whole.meter()), now));
    }
    if (!lacksSlot && !lacksTokens && wait == 0) {
      return null;
    }
    Duration delay =
        wait == Long.MAX_VALUE ? ChronoUnit.FOREVER.getDuration() : Duration.ofNanos(wait);
    return new Gate.Denial(lacksSlot, lacksTokens, delay, Duration.ZERO, true);
  }

  void book(QuotaCost change, long now) {
    for (ShareOfRate rate : rates) {
      rate.book((double) change.on(rate.whole.meter()), now);
    }
  }

  /** Returns what is spent of each allowance, by name. */
  Map<String, Double> owed(long now) {
    var owed = new HashMap<String, Double>();
    rates.forEach(rate -> owed.put(rate.whole.name(), Math.ceil(rate.spent(now))));
    return owed;
  }
}
