package dev.llmbulkhead.redis;

import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Demand;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import io.lettuce.core.AbstractRedisClient;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Keeps what tenants have used on Redis or Valkey, exactly, for all replicas.
 *
 * {@snippet :
 * RedisUsageStore store = RedisUsageStore.open(client);
 * LlmBulkhead bulkhead =
 *     LlmBulkhead.builder("gpt-4o", 100).name("chat").tenantSpend(limit).usageStore(store).build();
 * }
 *
 * <p>One store serves all bulkheads of a JVM, on one connection from the client. Close it after
 * them, and before you shut the client down.
 */
public final class RedisUsageStore implements UsageStore, AutoCloseable {
  private final Settings settings;
  private final Guard guard = new Guard();
  private final UsageSession session;
  private final UsageAdmissions admissions;

  private RedisUsageStore(Settings settings) {
    this.settings = settings;
    var holdings = new UsageHoldings();
    session = new UsageSession(settings, guard, holdings);
    admissions = new UsageAdmissions(settings, guard, holdings, session);
  }

  /** Opens a store with the default settings of {@link RedisLimits#of}. */
  public static RedisUsageStore open(AbstractRedisClient client) {
    return open(RedisLimits.of(client));
  }

  /**
   * Opens a store with the client, key prefix, lease, timeout and outage policy of {@code
   * settings}. It waits up to five seconds for the server, and succeeds even if that is down.
   *
   * @throws IllegalArgumentException if the client has no URI, or has been shut down
   */
  public static RedisUsageStore open(RedisLimits settings) {
    var store = new RedisUsageStore(settings.forUsage());
    store.guard.run(store.session::keepTicking);
    store.settings.awaitFirstTry(store.session.firstTry, store::close, "starts without its server");
    return store;
  }

  @Override
  public CompletionStage<Answer> hold(Demand demand) {
    return admissions.hold(demand);
  }

  @Override
  public CompletionStage<Statement> read(Account account, long now) {
    return ask(
        List.of(account),
        exchange -> exchange.read(account),
        reply -> StoredAccount.read(Packer.part(reply), now));
  }

  @Override
  public CompletionStage<Void> add(Account account, List<Entry> entries) {
    List<Entry> copy = List.copyOf(entries);
    return change(
        account,
        exchange ->
            copy.forEach(
                entry ->
                    exchange.add(account, entry, entry.counter().cycle().length().toMillis())));
  }

  @Override
  public CompletionStage<Void> reset(Account account, Set<Counter> counters) {
    Set<Counter> copy = Set.copyOf(counters);
    return change(account, exchange -> copy.forEach(counter -> exchange.reset(account, counter)));
  }

  @Override
  public CompletionStage<Void> setLimits(Account tenant, String scope, Map<Counter, Long> limits) {
    Map<Counter, Long> copy = Map.copyOf(limits);
    return change(tenant, exchange -> exchange.setLimits(tenant, scope, copy));
  }

  @Override
  public CompletionStage<List<Account>> largest(Counter counter, int count, long now) {
    return new Ranking(this, counter, count, now).find();
  }

  /**
   * Sends the charges that are left, waiting for at most two seconds longer than the timeout, and
   * closes the connection. Calls that are still running lose their holds, and are not charged.
   */
  @Override
  public void close() {
    guard.run(session::close);
    long patience = settings.timeout() + TimeUnit.SECONDS.toNanos(2);
    session.flushed.completeOnTimeout(false, patience, TimeUnit.NANOSECONDS).join();
    guard.run(session::end);
  }

  private CompletionStage<Void> change(Account account, Consumer<UsageExchange> writer) {
    return ask(List.of(account), writer, reply -> reply).thenRun(() -> {});
  }

  /** Puts a question that fails while the server is lost. */
  <T> CompletionStage<T> ask(
      List<Account> accounts, Consumer<UsageExchange> writer, Function<ByteBuffer, T> reader) {
    var replied = new CompletableFuture<ByteBuffer>();
    var question =
        new UsageExchange.Question() {
          @Override
          public List<Account> accounts() {
            return accounts;
          }

          @Override
          public void write(UsageExchange exchange) {
            writer.accept(exchange);
          }

          @Override
          public void read(ByteBuffer reply) {
            guard.defer(() -> replied.complete(reply));
          }

          @Override
          public void cutOff(RuntimeException cause) {
            guard.defer(() -> replied.completeExceptionally(cause));
          }
        };
    guard.run(() -> session.ask(question));
    return replied.thenApply(reader);
  }
}
