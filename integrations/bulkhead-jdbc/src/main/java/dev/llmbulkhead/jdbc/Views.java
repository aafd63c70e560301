package dev.llmbulkhead.jdbc;

import static java.util.stream.Collectors.toSet;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Draw;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * The accounts in use, as last read and with what has happened here since. They are kept in the
 * in-memory store, which does the arithmetic and alone knows this replica's holds.
 */
final class Views {
  private static final int MOST = 50_000;
  private static final int DROPPED_BETWEEN_SWEEPS = 1_000;

  /** Between two reads, a replica takes at most this part of what is left without asking. */
  private static final int SHARES = 16;

  /**
   * @param taken the worst cases of the calls that were admitted here since the read
   */
  private record View(
      long readAt,
      @Nullable String plan,
      Map<Counter, Long> heldElsewhere,
      Map<Counter, Long> taken) {}

  final UsageStore memory = UsageStore.inMemory();

  /** The oldest first. */
  private final LinkedHashMap<Account, View> views = new LinkedHashMap<>();

  private int dropped;

  /** Takes what a stage of the in-memory store has ready, or throws its failure. */
  static <T> T ready(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }

  boolean wasReadSince(Account account, long nanoTime) {
    View view = views.get(account);
    return view != null && view.readAt - nanoTime >= 0;
  }

  int size() {
    return views.size();
  }

  Statement statement(Account account, long now) {
    Statement kept = ready(memory.read(account, now));
    View view = views.get(account);
    var held = new HashMap<>(kept.held());
    heldElsewhere(account).forEach((counter, amount) -> held.merge(counter, amount, Sheet::sum));
    return new Statement(view == null ? null : view.plan, kept.ownLimits(), held, kept.entries());
  }

  Map<Counter, Long> heldHere(Account account) {
    var held = new HashMap<>(ready(memory.read(account, 0)).held());
    held.values().removeIf(amount -> amount == 0);
    return held;
  }

  Map<Counter, Long> heldElsewhere(Account account) {
    View view = views.get(account);
    return view == null ? Map.of() : view.heldElsewhere;
  }

  /**
   * Notes a draw that was just granted, with a limit that is net of others' holds, and says whether
   * it is so near that limit that other replicas must hear of it before its call runs.
   */
  boolean takesMuch(Draw draw, long now) {
    View view = views.get(draw.account());
    if (view == null) {
      return true;
    }
    Counter counter = draw.counter();
    Statement here = ready(memory.read(draw.account(), now));
    long left =
        draw.limit()
            + here.total(counter.grants())
            - here.total(counter)
            - here.held().getOrDefault(counter, 0L);
    return view.taken.merge(counter, draw.most(), Sheet::sum) > left / SHARES;
  }

  void adopt(Account account, Sheet sheet, long readAt) {
    views.remove(account);
    replace(account, sheet);
    views.put(
        account, new View(readAt, sheet.plan, Map.copyOf(sheet.heldElsewhere), new HashMap<>(2)));
  }

  /** Drops the views that were read before a time, and the oldest of too many. Holds stay. */
  void dropBefore(long nanoTime) {
    while (!views.isEmpty()
        && (views.size() > MOST || !wasReadSince(views.firstEntry().getKey(), nanoTime))) {
      replace(views.pollFirstEntry().getKey(), new Sheet());
      dropped++;
    }
  }

  /** Says whether enough was dropped since it last said so to make a sweep of the memory pay. */
  boolean takeSweep() {
    boolean due = dropped >= Math.max(DROPPED_BETWEEN_SWEEPS, views.size() / 4);
    dropped = due ? 0 : dropped;
    return due;
  }

  private void replace(Account account, Sheet sheet) {
    Statement before = ready(memory.read(account, 0));
    ready(memory.reset(account, before.entries().stream().map(Entry::counter).collect(toSet())));
    ready(memory.add(account, sheet.entries()));

    var byScope = new HashMap<String, Map<Counter, Long>>();
    before.ownLimits().keySet().forEach(counter -> byScope.put(counter.scope(), new HashMap<>()));
    sheet
        .limits()
        .forEach(
            (counter, limit) ->
                byScope
                    .computeIfAbsent(counter.scope(), scope -> new HashMap<>())
                    .put(counter, limit));
    byScope.forEach((scope, limits) -> ready(memory.setLimits(account, scope, limits)));
  }
}
