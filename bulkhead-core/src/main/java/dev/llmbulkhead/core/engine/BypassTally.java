package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.ledger.Tally;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Counts the calls that observe mode lets through. */
final class BypassTally {
  private final Map<RejectReason, Long> byReason = Tally.zeros(RejectReason.values());
  private long afterWait;
  private int running;
  private long input;
  private long output;

  void started(RejectReason reason, boolean waited) {
    byReason.merge(reason, 1L, Long::sum);
    afterWait += waited ? 1 : 0;
    running++;
  }

  void ended(@Nullable TokenUsage usage) {
    input += usage == null ? 0 : usage.input();
    output += usage == null ? 0 : usage.output();
    running--;
  }

  int running() {
    return running;
  }

  BulkheadStats.Bypasses snapshot() {
    return new Snapshots.Bypasses(byReason, afterWait, running, input, output);
  }
}
