package dev.llmbulkhead.redis;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.redis.Survey.Charge;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.shared.SharedTerms.Allowance;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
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
  private final long since;
  private Limits limits;
  private List<ShareOfRate> rates;

  /** What all replicas had spent when this one was last in step. */
  private List<ShareOfRate> wholes;

  /** The part of that to restore. Replicas of release 0.1.0 each restore a share of their own. */
  private double partToRestore = 1;

  /** Makes a share of which nothing is spent. */
  Share(SharedTerms terms, int replicas, long since, QuotaCost heard) {
    this.heard = heard;
    this.replicas = Math.max(1, replicas);
    this.since = since;
    this.limits = terms.limits();
    this.rates = unspent(terms.allowances(), this.replicas, since);
    this.wholes = unspent(terms.allowances(), 1, since);
  }

  /** Starts from the server's last reply, which came at the time {@code at}, and last survey. */
  static Share after(Reply last, Survey survey, SharedTerms terms, long at, QuotaCost heard) {
    var share = new Share(terms, last.replicas, at, heard);
    share.partToRestore = Math.max(0, 1 - (double) survey.ofFirstRelease() / share.replicas);
    for (int i = 0; i < share.rates.size(); i++) {
      long surveyedAt = at - (last.now - survey.now()) * 1_000;
      share.rates.get(i).takeOver(survey.windows().get(i), surveyedAt, last.spent[i], at);
      share.wholes.get(i).takeOver(survey.windows().get(i), surveyedAt, last.spent[i], at);
    }
    return share;
  }

  private static List<ShareOfRate> unspent(List<Allowance> allowances, int replicas, long now) {
    return allowances.stream().map(whole -> new ShareOfRate(whole, replicas, now)).toList();
  }

  /** Takes on new terms, keeping what is spent. */
  void revise(SharedTerms terms, long now) {
    List<ShareOfRate> before = rates;
    limits = terms.limits();
    rates = unspent(terms.allowances(), replicas, now);
    for (ShareOfRate rate : rates) {
      before.stream()
          .filter(old -> old.whole.name().equals(rate.whole.name()))
          .forEach(old -> rate.inherit(old, now));
    }
  }

  /** Forgets all that is spent. */
  void reset(long now) {
    rates = unspent(rates.stream().map(rate -> rate.whole).toList(), replicas, now);
    wholes = List.of();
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
      if (!rate.whole.advisory() || demand.patience() == Gate.Patience.ANYTHING) {
        wait = Math.max(wait, rate.waitFor(demand.cost().on(rate.whole.meter()), now));
      }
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

  /** Returns for how many nanoseconds the replica has been without the server. */
  long age(long now) {
    return now - since;
  }

  /** Returns what is spent of this share of each allowance, by name. */
  Map<String, Double> owed(long now) {
    var owed = new HashMap<String, Double>();
    rates.forEach(rate -> owed.put(rate.whole.name(), Math.ceil(rate.spent(now))));
    return owed;
  }

  /** Returns what a server that has lost its hash should book again, by allowance. */
  Map<String, List<Charge>> toRestore(long now) {
    var charges = new HashMap<String, List<Charge>>();
    wholes.forEach(rate -> charges.put(rate.whole.name(), rate.charges(partToRestore, now)));
    return charges;
  }
}
