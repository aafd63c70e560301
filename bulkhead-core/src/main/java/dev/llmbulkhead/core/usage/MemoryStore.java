package dev.llmbulkhead.core.usage;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * The store in this JVM's memory. Its lock is only held for arithmetic and is never the first of
 * two, so an engine may {@link #decide} and settle under its own.
 */
public final class MemoryStore implements UsageStore {
  /** Tenants are kept in shards, so that no resize, sweep or ranking holds the lock for long. */
  private static final int SHARD_BITS = 10;

  /** So few accounts are not worth a timer. */
  private static final int FEW = 1_000;

  private final Object lock = new Object();

  /** The tenants' shards, then the classes and the bulkheads. An empty one is null. */
  @GuardedBy("lock")
  private final List<@Nullable Map<String, Sheet>> shards =
      new ArrayList<>(Collections.nCopies((1 << SHARD_BITS) + 2, null));

  /** Does what {@link #hold} does, at once. */
  public Answer decide(Demand demand) {
    long now = demand.now();
    Account tenant = demand.tenant();
    synchronized (lock) {
      Sheet own = find(tenant);
      List<Draw> draws = demand.draws(own == null ? Map.of() : own.ownLimits);
      var counts = new @Nullable Count[draws.size()];
      for (int i = 0; i < counts.length; i++) {
        Draw draw = draws.get(i);
        Sheet sheet = draw.account().kind() == Account.Kind.TENANT ? own : find(draw.account());
        counts[i] = sheet == null ? null : sheet.find(draw.counter());
        if (!fits(draw, sheet, counts[i], now)) {
          return deny(draws, now);
        }
      }
      if (demand.isTrial()) {
        return new Taken(draws, counts);
      }
      List<Draw> opened = openSlices(draws, counts);
      String plan = demand.plan();
      own = own != null || plan == null ? own : find(tenant);
      if (own != null && plan != null) {
        own.plan = plan;
      }
      // Holds come last, when nothing is left to allocate that could fail.
      var hold = new Taken(opened, counts);
      for (int i = 0; i < counts.length; i++) {
        Objects.requireNonNull(counts[i]).held += draws.get(i).hold();
      }
      return hold;
    }
  }

  /** Fills in the missing counts, and returns the draws with the times that they are given. */
  @GuardedBy("lock")
  private List<Draw> openSlices(List<Draw> draws, @Nullable Count[] counts) {
    List<Draw> opened = draws;
    for (int i = 0; i < counts.length; i++) {
      Draw draw = draws.get(i);
      Count count = counts[i] != null ? counts[i] : open(draw.account()).open(draw.counter());
      counts[i] = count;
      long due = count.open(draw.lapsesAt());
      if (draw.spend() > 0) {
        count.add(due, draw.spend());
      }
      if (due != draw.lapsesAt()) {
        opened = new ArrayList<>(opened);
        opened.set(i, new Draw(draw.account(), draw.counter(), draw.limit(), due, draw.most()));
      }
    }
    return opened;
  }

  private static boolean fits(Draw draw, @Nullable Sheet sheet, @Nullable Count count, long now) {
    long spent = 0;
    long held = 0;
    if (count != null) {
      count.rewindTo(draw.lapsesAt());
      spent = count.spentAt(now);
      held = count.held;
    }
    return draw.fits(spent, held, 0)
        || (sheet != null && draw.fits(spent, held, sheet.spent(draw.counter().grants(), now)));
  }

  @GuardedBy("lock")
  private Answer deny(List<Draw> draws, long now) {
    var statements = new HashMap<Account, Statement>();
    for (Draw draw : draws) {
      if (!statements.containsKey(draw.account())) {
        statements.put(draw.account(), statement(draw.account(), now));
      }
    }
    return new Answer.Denial(draws, statements);
  }

  /** A call's holds. Each draw is settled in one step, so a settlement may be repeated. */
  private final class Taken implements Answer.Hold {
    private final List<Draw> draws;
    private final @Nullable Count[] counts;

    Taken(List<Draw> draws, @Nullable Count[] counts) {
      this.draws = draws;
      this.counts = counts;
    }

    @Override
    public List<Draw> draws() {
      return draws;
    }

    @Override
    public void settle(ToLongFunction<Unit> cost) {
      synchronized (lock) {
        for (int i = 0; i < counts.length; i++) {
          Draw draw = draws.get(i);
          Count count = counts[i];
          if (count != null) {
            long hold = draw.hold();
            long change = cost.applyAsLong(draw.counter().unit()) - draw.spend();
            if (change != 0) {
              // A count that held nothing may have been swept away meanwhile.
              (hold > 0 ? count : open(draw.account()).open(draw.counter()))
                  .add(draw.lapsesAt(), change);
            }
            count.held -= hold;
            counts[i] = null;
          }
        }
      }
    }
  }

  @Override
  public CompletionStage<Answer> hold(Demand demand) {
    return CompletableFuture.completedFuture(decide(demand));
  }

  @Override
  public CompletionStage<Statement> read(Account account, long now) {
    synchronized (lock) {
      return CompletableFuture.completedFuture(statement(account, now));
    }
  }

  @GuardedBy("lock")
  private Statement statement(Account account, long now) {
    Sheet sheet = find(account);
    return sheet == null ? Statement.EMPTY : sheet.statement(now);
  }

  @Override
  public CompletionStage<Void> add(Account account, List<Entry> entries) {
    return change(
        account,
        sheet ->
            entries.forEach(
                entry -> sheet.open(entry.counter()).add(entry.lapsesAt(), entry.amount())));
  }

  @Override
  public CompletionStage<Void> reset(Account account, Set<Counter> counters) {
    return change(
        account,
        sheet -> counters.stream().map(sheet::find).filter(Objects::nonNull).forEach(Count::reset));
  }

  @Override
  public CompletionStage<Void> setLimits(Account tenant, String scope, Map<Counter, Long> limits) {
    return change(
        tenant,
        sheet -> {
          var edited = new HashMap<>(sheet.ownLimits);
          edited.keySet().removeIf(counter -> counter.scope().equals(scope));
          edited.putAll(limits);
          sheet.ownLimits = Map.copyOf(edited);
        });
  }

  private CompletionStage<Void> change(Account account, Consumer<Sheet> change) {
    synchronized (lock) {
      Sheet sheet = open(account);
      change.accept(sheet);
      if (sheet.isBlank()) {
        Objects.requireNonNull(shards.get(shardOf(account))).remove(account.name());
      }
    }
    return CompletableFuture.completedFuture(null);
  }

  @Override
  public CompletionStage<List<Account>> largest(Counter counter, int count, long now) {
    record Spender(String name, long spent) {}
    Comparator<Spender> rising =
        Comparator.comparingLong(Spender::spent)
            .thenComparing(Spender::name, Comparator.reverseOrder());
    var top = new TreeSet<>(rising);
    for (int i = 0; i < 1 << SHARD_BITS; i++) {
      synchronized (lock) {
        Objects.requireNonNullElse(shards.get(i), Map.<String, Sheet>of())
            .forEach(
                (name, sheet) -> {
                  long spent = sheet.spent(counter, now);
                  if (spent >= (top.size() < count ? 1 : top.first().spent)) {
                    top.add(new Spender(name, spent));
                  }
                  if (top.size() > count) {
                    top.pollFirst();
                  }
                });
      }
    }
    return CompletableFuture.completedFuture(
        top.reversed().stream().map(spender -> Account.tenant(spender.name)).toList());
  }

  @Override
  public long forget(long now) {
    long next = Long.MAX_VALUE;
    int accounts = 0;
    for (int i = 0; i < (1 << SHARD_BITS) + 2; i++) {
      synchronized (lock) {
        Map<String, Sheet> shard = shards.get(i);
        if (shard != null) {
          int before = shard.size();
          for (Iterator<Sheet> sheets = shard.values().iterator(); sheets.hasNext(); ) {
            Sheet sheet = sheets.next();
            next = Math.min(next, sheet.prune(now));
            if (sheet.isBlank()) {
              sheets.remove();
            }
          }
          accounts += shard.size();
          // A map never shrinks its own table.
          if (shard.size() <= before / 2) {
            shards.set(i, shard.isEmpty() ? null : new HashMap<>(shard));
          }
        }
      }
    }
    return accounts < FEW ? Long.MAX_VALUE : next;
  }

  private static int shardOf(Account account) {
    return switch (account.kind()) {
      // The high bits of a mixed hash, since each shard's map goes by the low ones.
      case TENANT -> (account.name().hashCode() * 0x9E3779B9) >>> (Integer.SIZE - SHARD_BITS);
      case CLASS -> 1 << SHARD_BITS;
      case BULKHEAD -> (1 << SHARD_BITS) + 1;
    };
  }

  @GuardedBy("lock")
  private @Nullable Sheet find(Account account) {
    Map<String, Sheet> shard = shards.get(shardOf(account));
    return shard == null ? null : shard.get(account.name());
  }

  @GuardedBy("lock")
  private Sheet open(Account account) {
    Map<String, Sheet> shard = shards.get(shardOf(account));
    if (shard == null) {
      shard = new HashMap<>();
      shards.set(shardOf(account), shard);
    }
    return shard.computeIfAbsent(account.name(), name -> new Sheet());
  }
}
