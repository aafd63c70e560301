package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;

/**
 * The keys of a usage store. One call draws on several accounts at once, so all have one hash tag.
 *
 * @param replicas the hash of the replicas' leases, with which every other key begins
 */
record UsageKeys(String replicas) {
  /** A cycle's charges are ranked in this many sets, so that each expires soon after its use. */
  private static final int RANKINGS = 8;

  /** The format changes whenever replicas of two releases could not share the keys. */
  static UsageKeys under(String prefix) {
    return new UsageKeys(prefix + ":{usage}:v1");
  }

  String of(Account account) {
    String kind =
        switch (account.kind()) {
          case TENANT -> ":t:";
          case CLASS -> ":c:";
          case BULKHEAD -> ":b:";
        };
    return replicas + kind + Escapes.escape(account.name());
  }

  /** Reads what follows {@link #replicas} in an account's key. */
  static Account account(String rest) {
    String name = Escapes.unescape(rest.substring(":t:".length()));
    return switch (rest.charAt(1)) {
      case 't' -> Account.tenant(name);
      case 'c' -> Account.admissionClass(name);
      default -> Account.bulkhead(name);
    };
  }

  /** Returns the number of the sorted set for charges that lapse at this time. */
  static long rankingOf(Counter counter, long lapsesAt) {
    return Math.floorDiv(lapsesAt, Math.max(1, counter.cycle().length().toMillis() / RANKINGS));
  }

  String ranking(Counter counter, long number) {
    return replicas + ":top:" + number + ":" + Escapes.escape(counter.key());
  }
}
