package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Finds the tenants that have spent the most, a page at a time. A score in a sorted set is only an
 * upper bound, since charges lapse and are reset. So the accounts are read too, until no score is
 * left that could get among the largest.
 */
final class Ranking {
  private static final int SMALLEST_PAGE = 64;

  private record Scored(Account tenant, double bound) {}

  private record Spender(Account tenant, long spent) {}

  private final RedisUsageStore store;
  private final Counter counter;
  private final int count;
  private final long now;
  private final Set<Account> seen = new HashSet<>();
  private final TreeSet<Spender> largest =
      new TreeSet<>(
          Comparator.comparingLong(Spender::spent)
              .reversed()
              .thenComparing(spender -> spender.tenant().name()));

  Ranking(RedisUsageStore store, Counter counter, int count, long now) {
    this.store = store;
    this.counter = counter;
    this.count = count;
    this.now = now;
  }

  CompletionStage<List<Account>> find() {
    // One set more, for clocks that are ahead and for days of 25 hours.
    long newest = UsageKeys.rankingOf(counter, now + counter.cycle().length().toMillis()) + 1;
    CompletionStage<Void> search = CompletableFuture.completedFuture(null);
    for (long number = newest; number >= UsageKeys.rankingOf(counter, now); number--) {
      long ranking = number;
      search = search.thenCompose(done -> search(ranking, 0));
    }
    return search.thenApply(done -> largest.stream().map(Spender::tenant).toList());
  }

  private CompletionStage<Void> search(long ranking, int from) {
    int size = Math.max(count, SMALLEST_PAGE);
    return store
        .ask(List.of(), exchange -> exchange.page(counter, ranking, from, size), Ranking::read)
        .thenCompose(this::weigh)
        .thenCompose(
            page ->
                page.size() == size && mayRank(page.getLast())
                    ? search(ranking, from + size)
                    : CompletableFuture.completedFuture(null));
  }

  private static List<Scored> read(ByteBuffer in) {
    var page = new ArrayList<Scored>();
    while (in.hasRemaining()) {
      page.add(new Scored(Account.tenant(Escapes.unescape(Packer.text(in))), in.getDouble()));
    }
    return page;
  }

  private boolean mayRank(Scored scored) {
    return largest.size() < count || scored.bound() > (double) largest.last().spent();
  }

  private CompletionStage<List<Scored>> weigh(List<Scored> page) {
    var reads = new ArrayList<CompletionStage<Spender>>();
    for (Scored scored : page) {
      Account tenant = scored.tenant();
      if (mayRank(scored) && seen.add(tenant)) {
        reads.add(
            store.read(tenant, now).thenApply(has -> new Spender(tenant, has.total(counter))));
      }
    }
    CompletionStage<List<Scored>> weighed = CompletableFuture.completedFuture(page);
    for (CompletionStage<Spender> read : reads) {
      weighed = weighed.thenCombine(read, (same, spender) -> keep(spender, same));
    }
    return weighed;
  }

  private List<Scored> keep(Spender spender, List<Scored> page) {
    if (spender.spent() > 0 && largest.add(spender) && largest.size() > count) {
      largest.pollLast();
    }
    return page;
  }
}
