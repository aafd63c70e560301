package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.BulkheadFactory;
import dev.llmbulkhead.spi.Services;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;

/**
 * Keeps what tenants, classes and bulkheads have used. Choose {@link #inMemory()}, or the store of
 * {@code bulkhead-redis} or {@code bulkhead-jdbc}. Bulkheads that have the same store draw on the
 * same money for a tenant or class.
 *
 * <p>The other methods are for a bulkhead to call, and for a store of your own to implement; see
 * {@link dev.llmbulkhead.usage.store} for the rules. None may block. They are called from any
 * thread, but never under a lock. Each takes effect before any that is called after it has
 * returned, and each stage must complete within a short, bounded time.
 */
public interface UsageStore {
  /**
   * Returns a new store in this JVM's memory. It is exact, and starts from nothing each time.
   *
   * <p>In memory a tenant takes about 120 bytes with its name, 48 for each limit, and 16 for each
   * further 64th of a rolling period in which it has called. All of that is freed once its cycles
   * have lapsed, also if no more calls come. For that the shared timer thread stays while a store
   * has over 1,000 tenants.
   */
  static UsageStore inMemory() {
    return Services.load(BulkheadFactory.class).usageStore();
  }

  /**
   * Takes all of a call's draws if each {@linkplain Draw#fits fits}, and otherwise none. If the
   * stage fails, the call is refused.
   */
  CompletionStage<Answer> hold(Demand demand);

  /** Returns all that is kept for an account and has not lapsed by {@code now}. */
  CompletionStage<Statement> read(Account account, long now);

  /** Adds to an account's counters, whatever their limits. No slice falls below zero. */
  CompletionStage<Void> add(Account account, List<Entry> entries);

  /** Sets these counters of an account to zero. Holds stay, and are charged when they settle. */
  CompletionStage<Void> reset(Account account, Set<Counter> counters);

  /** Replaces those of a tenant's own limits whose counters have this scope. They never lapse. */
  CompletionStage<Void> setLimits(Account tenant, String scope, Map<Counter, Long> limits);

  /** Returns up to {@code count} tenants that have spent on a counter, the largest first. */
  CompletionStage<List<Account>> largest(Counter counter, int count, long now);

  /**
   * Frees the memory of what has lapsed by {@code now}. A busy bulkhead calls this now and then, on
   * a thread of its own.
   *
   * @return when it is next worth calling, or {@link Long#MAX_VALUE} if only after more calls
   */
  default long forget(long now) {
    return Long.MAX_VALUE;
  }
}
