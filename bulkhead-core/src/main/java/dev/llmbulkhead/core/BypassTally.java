package dev.llmbulkhead.core;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.core.ledger.Histogram;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.snapshot.Snapshots;

/** Counts the calls that observe mode lets through. */
final class BypassTally {
  private final Histogram<RejectReason> byReason = new Histogram<>(RejectReason.class);
  private long afterWait;
  private int running;
  private long input;
  private long output;

  void started(RejectReason reason, boolean waited) {
    byReason.count(reason);
    afterWait += waited ? 1 : 0;
    running++;
  }

  void ended(long inputTokens, long outputTokens) {
    running--;
    input += inputTokens;
    output += outputTokens;
  }

  int running() {
    return running;
  }

  BulkheadStats.Bypasses snapshot() {
    return new Snapshots.Bypasses(byReason.snapshot(), afterWait, running, input, output);
  }
}
