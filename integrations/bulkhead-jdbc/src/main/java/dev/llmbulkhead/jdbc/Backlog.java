package dev.llmbulkhead.jdbc;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.store.Counter;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The accounts that are due to be written or read, and their way into batches. */
final class Backlog {
  /** How long a replica's holds count after it last wrote them, and so outlast a killed one. */
  static final Duration LEASE = Duration.ofSeconds(30);

  private static final long RENEW_EVERY = LEASE.toNanos() / 3;

  private static final int MOST_AWAITED = 300;

  /**
   * An awaited call brings two writes, so under overload calls wait and the backlog does not grow.
   */
  private static final int MOST_USED = 2 * MOST_AWAITED;

  private static final long PRUNE_EVERY = Duration.ofMinutes(1).toNanos();

  /** When a month ends, all accounts lapse at once. Calls must not queue behind their deletion. */
  private static final long PRUNE_AGAIN = Duration.ofMillis(200).toNanos();

  private final long interval;
  private final Function<Account, Map<Counter, Long>> holds;

  /** The accounts of which the database has been told that this replica holds something. */
  private final Set<Account> leased = new HashSet<>();

  /** The accounts that were used since their last batch, the longest ago first. */
  private final LinkedHashMap<Account, Changes> used = new LinkedHashMap<>();

  /** Those that somebody waits for, which go at once. */
  private final LinkedHashSet<Account> awaited = new LinkedHashSet<>();

  /** The batch that is not known to have been committed. No other is taken until it is. */
  private @Nullable Batch open;

  private long batches;
  private long usedDueAt;
  private long renewalDueAt;
  private long pruneDueAt = System.nanoTime();
  private boolean moreToPrune;
  private boolean closed;

  Backlog(Duration interval, Function<Account, Map<Counter, Long>> holds) {
    this.holds = holds;
    this.interval = interval.toNanos();
  }

  /** Puts an account in a batch within the interval, and returns where to note its changes. */
  Changes use(Account account) {
    if (used.isEmpty()) {
      usedDueAt = System.nanoTime() + (closed ? 0 : interval);
    }
    return used.computeIfAbsent(account, key -> new Changes());
  }

  /** From now on nothing waits for the interval, and what has lapsed is left to others. */
  void close() {
    closed = true;
    moreToPrune = false;
    usedDueAt = System.nanoTime();
  }

  boolean isClosed() {
    return closed;
  }

  void await(Account account) {
    awaited.add(account);
  }

  void awaitNothing() {
    awaited.clear();
  }

  /** Brings a sheet that a batch has read up to date. */
  void applyUnwritten(Account account, Sheet sheet) {
    Changes changes = used.get(account);
    if (changes != null) {
      changes.applyTo(sheet);
    }
  }

  Set<Account> unwritten() {
    return Stream.of(used, open == null ? Map.<Account, Changes>of() : open.accounts())
        .flatMap(accounts -> accounts.entrySet().stream())
        .filter(account -> !account.getValue().isEmpty())
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  boolean isEmpty() {
    return open == null && awaited.isEmpty() && used.isEmpty() && !moreToPrune && !renews();
  }

  private boolean renews() {
    return !closed && !leased.isEmpty();
  }

  long nanosUntilDue() {
    if (open != null || !awaited.isEmpty()) {
      return 0;
    }
    long now = System.nanoTime();
    long due =
        Math.min(
            used.isEmpty() ? Long.MAX_VALUE : usedDueAt - now,
            moreToPrune ? pruneDueAt - now : Long.MAX_VALUE);
    return renews() ? Math.min(due, renewalDueAt - now) : due;
  }

  /** Returns the batch to send: the same one, until it is {@link #committed}. */
  Batch next() {
    if (open != null) {
      return open;
    }
    long now = System.nanoTime();
    if (leased.isEmpty() || now - renewalDueAt >= 0) {
      renewalDueAt = now + RENEW_EVERY;
      leased.forEach(this::use);
      usedDueAt = leased.isEmpty() ? usedDueAt : now;
    }
    var accounts = new HashMap<Account, Changes>();
    for (int i = 0; i < MOST_AWAITED && !awaited.isEmpty(); i++) {
      Account account = awaited.removeFirst();
      accounts.put(account, Objects.requireNonNullElseGet(used.remove(account), Changes::new));
    }
    for (int i = 0; i < MOST_USED && !used.isEmpty() && now - usedDueAt >= 0; i++) {
      Map.Entry<Account, Changes> account = used.pollFirstEntry();
      accounts.put(account.getKey(), account.getValue());
    }
    accounts.forEach(this::noteHolds);
    open = new Batch(++batches, now, accounts, !closed && now - pruneDueAt >= 0);
    return open;
  }

  private void noteHolds(Account account, Changes changes) {
    Map<Counter, Long> held = holds.apply(account);
    boolean wasLeased = held.isEmpty() ? leased.remove(account) : !leased.add(account);
    changes.held = wasLeased || !held.isEmpty() ? held : null;
  }

  void committed(Batch batch, Batch.Reply reply) {
    open = null;
    if (batch.prunes()) {
      moreToPrune = reply.moreToPrune() && !closed;
      pruneDueAt = System.nanoTime() + (moreToPrune ? PRUNE_AGAIN : PRUNE_EVERY);
    }
  }
}
