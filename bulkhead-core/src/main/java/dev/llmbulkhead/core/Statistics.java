package dev.llmbulkhead.core;

import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Tally;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.LinkedHashMap;
import java.util.Optional;

/** Reads the books into a snapshot. */
final class Statistics {
  private Statistics() {}

  static BulkheadStats of(
      Books books, BulkheadStats.Dedup dedup, long hookErrors, long leakedStreams) {
    Ledger ledger = books.ledger;
    var shared = Optional.ofNullable(books.sharing).map(sharing -> sharing.gate().stats());
    books.lock();
    try {
      var classes = new LinkedHashMap<String, BulkheadStats.ClassStats>();
      for (ClassAccount account : ledger.accounts()) {
        Tally tally = account.tally();
        int pending = books.room.pending(account);
        account
            .use()
            .ifPresent(
                use ->
                    classes.put(
                        use.name(),
                        new Snapshots.ClassStats(
                            use, tally.inFlight(), pending, tally.snapshot())));
      }
      return new Snapshots.BulkheadStats(
          ledger.limits(),
          books.closed,
          books.inFlight,
          ledger.slotsInUse(),
          books.room.pending(),
          ledger.tokensHeld(),
          ledger.tally().snapshot(),
          classes,
          ledger.remainder(),
          books.bypasses.snapshot(),
          dedup,
          ledger.hasQuota() ? Optional.of(ledger.quota().stats()) : Optional.empty(),
          shared,
          hookErrors,
          leakedStreams);
    } finally {
      books.unlock();
    }
  }
}
