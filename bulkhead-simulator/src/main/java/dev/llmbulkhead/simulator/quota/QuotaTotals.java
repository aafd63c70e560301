package dev.llmbulkhead.simulator.quota;

import java.util.EnumMap;
import java.util.Map;

/**
 * A judge's counts over a stretch of time.
 *
 * @param charged what accepted calls have cost, after corrections; refused calls add nothing
 * @param granted each limit times the periods that have passed
 */
public record QuotaTotals(
    long accepted, long refused, Map<Limit, Long> charged, Map<Limit, Double> granted) {

  /** Returns the counts since an earlier reading, such as the end of a warm-up. */
  public QuotaTotals since(QuotaTotals earlier) {
    var chargedSince = new EnumMap<Limit, Long>(Limit.class);
    var grantedSince = new EnumMap<Limit, Double>(Limit.class);
    charged.forEach((limit, n) -> chargedSince.put(limit, n - earlier.charged(limit)));
    granted.forEach(
        (limit, n) -> grantedSince.put(limit, n - earlier.granted.getOrDefault(limit, 0.0)));
    return new QuotaTotals(
        accepted - earlier.accepted, refused - earlier.refused, chargedSince, grantedSince);
  }

  /** Returns what accepted calls have cost against one limit. */
  public long charged(Limit limit) {
    return charged.getOrDefault(limit, 0L);
  }

  /** Returns the share of one limit that was used. A full allowance at the start can pass 1. */
  public double used(Limit limit) {
    double allowance = granted.getOrDefault(limit, 0.0);
    return allowance == 0 ? 0 : charged(limit) / allowance;
  }

  /** Returns the share used of whichever limit was used most. */
  public double used() {
    return granted.keySet().stream().mapToDouble(this::used).max().orElse(0);
  }

  /** Returns the share of arrivals that were refused. */
  public double refusedShare() {
    return refused == 0 ? 0 : (double) refused / (accepted + refused);
  }
}
