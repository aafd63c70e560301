package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;

/** The running totals of one class. */
public final class Tally {
  long admitted;
  long released;
  long borrowedAdmissions;
  long borrowedTokens;
  long reserved;
  long consumed;
  long overrun;
  long refunded;
  private final Map<RejectReason, Long> rejected = zeros(RejectReason.values());
  private final Map<AbandonCause, Long> abandoned = zeros(AbandonCause.values());

  Tally() {}

  /** Returns a count of 0 for each key. */
  public static <K> Map<K, Long> zeros(K[] keys) {
    return Arrays.stream(keys)
        .collect(Collectors.toMap(key -> key, key -> 0L, Long::sum, HashMap::new));
  }

  /** Counts a call that the ledger has taken capacity for. */
  public void admitted(Claim claim) {
    admitted++;
    reserved += claim.need;
    if (claim.borrowedSlot || claim.borrowedTokens > 0) {
      borrowedAdmissions++;
      borrowedTokens += claim.borrowedTokens;
    }
  }

  public void released(long consumedTokens, long refundedTokens) {
    released++;
    consumed += consumedTokens;
    refunded += refundedTokens;
  }

  public void rejected(RejectReason reason) {
    rejected.merge(reason, 1L, Long::sum);
  }

  void abandoned(AbandonCause cause) {
    abandoned.merge(cause, 1L, Long::sum);
  }

  /** Returns the admitted calls that have not been released. */
  public int inFlight() {
    return (int) (admitted - released);
  }

  void add(Tally other) {
    admitted += other.admitted;
    released += other.released;
    borrowedAdmissions += other.borrowedAdmissions;
    borrowedTokens += other.borrowedTokens;
    reserved += other.reserved;
    consumed += other.consumed;
    overrun += other.overrun;
    refunded += other.refunded;
    other.rejected.forEach((reason, count) -> rejected.merge(reason, count, Long::sum));
    other.abandoned.forEach((cause, count) -> abandoned.merge(cause, count, Long::sum));
  }

  public Counters snapshot() {
    return new Snapshots.Counters(
        admitted,
        released,
        rejected,
        abandoned,
        borrowedAdmissions,
        borrowedTokens,
        reserved,
        consumed,
        overrun,
        refunded);
  }
}
