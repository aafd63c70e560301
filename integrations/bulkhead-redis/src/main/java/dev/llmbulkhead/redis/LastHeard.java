package dev.llmbulkhead.redis;

import dev.llmbulkhead.redis.StoredAccount.OwnLimits;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Draw;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What the server last said of the accounts that were used lately: a guess at each tenant's own
 * limits, and this replica's share of what was left, which it may spend while the server is lost.
 */
final class LastHeard {
  static final int MOST_ACCOUNTS = 20_000;

  /** A share of one limit. */
  static final class Portion {
    /** What all replicas had used and held, less what was granted. */
    private final double takenByAll;

    private double takenAlone;
    private final long lapsesAt;

    Portion(double takenByAll, long lapsesAt) {
      this.takenByAll = takenByAll;
      this.lapsesAt = lapsesAt;
    }

    /** A negative amount gives back. */
    void take(long amount) {
      takenAlone = Math.max(0, takenAlone + (double) amount);
    }
  }

  private static final class Known {
    OwnLimits own = OwnLimits.NONE;
    final Map<Counter, Portion> portions = new HashMap<>(4);
  }

  private final LinkedHashMap<Account, Known> accounts = new LinkedHashMap<>(16, 0.75f, true);

  OwnLimits ownLimits(Account tenant) {
    Known known = accounts.get(tenant);
    return known == null ? OwnLimits.NONE : known.own;
  }

  void heard(Account tenant, OwnLimits own) {
    open(tenant).own = own;
  }

  void heard(Draw draw, double taken) {
    open(draw.account()).portions.put(draw.counter(), new Portion(taken, draw.lapsesAt()));
  }

  /**
   * Returns one of {@code shares} equal shares, or null if it is unknown or the draw exceeds it.
   */
  @Nullable Portion portionFor(Draw draw, long now, int shares) {
    Known known = accounts.get(draw.account());
    Portion portion = known == null ? null : known.portions.get(draw.counter());
    if (known == null || portion == null) {
      return null;
    }
    if (portion.lapsesAt <= now) {
      portion = new Portion(0, draw.lapsesAt());
      known.portions.put(draw.counter(), portion);
    }
    double left = ((double) draw.limit() - portion.takenByAll) / shares - portion.takenAlone;
    return left > 0 && left >= (double) draw.most() ? portion : null;
  }

  private Known open(Account account) {
    Known known = accounts.computeIfAbsent(account, absent -> new Known());
    if (accounts.size() > MOST_ACCOUNTS) {
      accounts.pollFirstEntry();
    }
    return known;
  }
}
