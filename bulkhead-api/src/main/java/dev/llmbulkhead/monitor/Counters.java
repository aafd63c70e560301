package dev.llmbulkhead.monitor;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Map;

/**
 * What has happened to the calls of a bulkhead, or of one class, since it was built. A call counts
 * once: as admitted, rejected or bypassed. The token totals are 0 without a budget.
 */
public sealed interface Counters permits Snapshots.Counters {
  /** Returns calls admitted. */
  long admitted();

  /** Returns admitted calls that have ended. */
  long released();

  /** Returns calls refused, for every reason. */
  Map<RejectReason, Long> rejectedByReason();

  /** Returns borrowed slots given back early, for every cause. */
  Map<AbandonCause, Long> abandonedByCause();

  /** Returns admissions that borrowed a slot or tokens. */
  long borrowedAdmissions();

  /** Returns the sum of the tokens borrowed at admission. */
  long borrowedTokens();

  /** Returns the sum of the reservations. */
  long reservedTokens();

  /** Returns the sum of the final usage. */
  long consumedTokens();

  /** Returns the sum of the rises of holds. */
  long overrunTokens();

  /** Returns the sum of the falls of holds, and of the refunds at release. */
  long refundedTokens();

  /** Returns the calls refused for any reason. */
  default long rejected() {
    return rejectedByReason().values().stream().mapToLong(Long::longValue).sum();
  }

  /** Returns the calls refused for {@code reason}. */
  default long rejected(RejectReason reason) {
    return rejectedByReason().getOrDefault(reason, 0L);
  }

  /** Returns the borrowed slots given back early for {@code cause}. */
  default long abandoned(AbandonCause cause) {
    return abandonedByCause().getOrDefault(cause, 0L);
  }
}
