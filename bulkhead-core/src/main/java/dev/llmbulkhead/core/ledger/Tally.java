package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.snapshot.Snapshots;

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
  private final Histogram<RejectReason> rejected = new Histogram<>(RejectReason.class);
  private final Histogram<AbandonCause> abandoned = new Histogram<>(AbandonCause.class);

  Tally() {}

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
    rejected.count(reason);
  }

  void abandoned(AbandonCause cause) {
    abandoned.count(cause);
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
    rejected.add(other.rejected);
    abandoned.add(other.abandoned);
  }

  public Counters snapshot() {
    return new Snapshots.Counters(
        admitted,
        released,
        rejected.snapshot(),
        abandoned.snapshot(),
        borrowedAdmissions,
        borrowedTokens,
        reserved,
        consumed,
        overrun,
        refunded);
  }
}
