package dev.llmbulkhead.core;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/** The memory store behind a connection that keeps order, answers later, and can be cut. */
final class RemoteStore implements UsageStore {
  private final UsageStore memory = UsageStore.inMemory();
  private final Executor network;
  final AtomicInteger holds = new AtomicInteger();
  volatile boolean down;

  RemoteStore(Executor network) {
    this.network = network;
  }

  private <T> CompletionStage<T> send(Supplier<CompletionStage<T>> command) {
    CompletionStage<T> answer =
        down ? CompletableFuture.failedStage(new IOException("connection lost")) : command.get();
    return answer.handleAsync((value, failure) -> answer, network).thenCompose(same -> same);
  }

  @Override
  public CompletionStage<Answer> hold(Demand demand) {
    holds.incrementAndGet();
    return send(() -> memory.hold(demand));
  }

  @Override
  public CompletionStage<Statement> read(Account account, long now) {
    return send(() -> memory.read(account, now));
  }

  @Override
  public CompletionStage<Void> add(Account account, List<Entry> entries) {
    return send(() -> memory.add(account, entries));
  }

  @Override
  public CompletionStage<Void> reset(Account account, Set<Counter> counters) {
    return send(() -> memory.reset(account, counters));
  }

  @Override
  public CompletionStage<Void> setLimits(Account tenant, String scope, Map<Counter, Long> limits) {
    return send(() -> memory.setLimits(tenant, scope, limits));
  }

  @Override
  public CompletionStage<List<Account>> largest(Counter counter, int count, long now) {
    return send(() -> memory.largest(counter, count, now));
  }
}
