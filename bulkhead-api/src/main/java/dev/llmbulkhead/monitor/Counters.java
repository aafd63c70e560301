package dev.llmbulkhead.monitor;

import dev.llmbulkhead.RejectReason;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/**
 * What has happened to the calls of a bulkhead, or of one class, since it was built. A call counts
 * once: as admitted, rejected or bypassed. The token totals are 0 without a budget.
 *
 * @param admitted calls admitted
 * @param released admitted calls that have ended
 * @param rejectedByReason calls refused, for every reason
 * @param abandonedByCause borrowed slots given back early, for every cause
 * @param borrowedAdmissions admissions that borrowed a slot or tokens
 * @param borrowedTokens the sum of the tokens borrowed at admission
 * @param reservedTokens the sum of the reservations
 * @param consumedTokens the sum of the final usage
 * @param overrunTokens the sum of the rises of holds
 * @param refundedTokens the sum of the falls of holds, and of the refunds at release
 */
public record Counters(
    long admitted,
    long released,
    Map<RejectReason, Long> rejectedByReason,
    Map<AbandonCause, Long> abandonedByCause,
    long borrowedAdmissions,
    long borrowedTokens,
    long reservedTokens,
    long consumedTokens,
    long overrunTokens,
    long refundedTokens) {

  /** Copies the maps. */
  public Counters {
    rejectedByReason = Collections.unmodifiableMap(new TreeMap<>(rejectedByReason));
    abandonedByCause = Collections.unmodifiableMap(new TreeMap<>(abandonedByCause));
  }

  /** Returns the calls refused for any reason. */
  public long rejected() {
    return rejectedByReason.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Returns the calls refused for {@code reason}. */
  public long rejected(RejectReason reason) {
    return rejectedByReason.getOrDefault(reason, 0L);
  }

  /** Returns the borrowed slots given back early for {@code cause}. */
  public long abandoned(AbandonCause cause) {
    return abandonedByCause.getOrDefault(cause, 0L);
  }
}
