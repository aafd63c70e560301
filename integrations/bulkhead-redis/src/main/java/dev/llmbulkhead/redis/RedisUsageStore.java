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
 *
 * <p>An admission is one round trip. One is on its way at a time, and the calls that come meanwhile
 * share the next. A second is needed when a replica first meets a tenant's own limits, or when a
 * burst finds less room than the replica last heard of. Charges never make the caller wait, and
 * leave within about 2 ms. The store has one connection. Once it has been used, it sends at least
 * one command a second, which renews its lease and notices a loss of data.
 *
 * <h2>When something fails</h2>
 *
 * <table>
 * <caption>What each failure costs</caption>
 * <tr><th>Failure <th>Effect
 * <tr><td>A replica is killed <td>Its holds come back when its lease ends, after 15 s. Lost
 *     are the costs of its running calls, and of those that ended in its last 2 ms and one
 *     round trip: at most what it held.
 * <tr><td>A replica is cut off or frozen past its lease <td>The others get its holds, so a
 *     limit can be passed by what it held. On its return it restores them and sends its
 *     charges.
 * <tr><td>A reply is lost or late <td>The command counts once, and a grant that came too late
 *     is given back. A {@code grant} or {@code reset} that throws may have taken effect, but
 *     never does so later.
 * <tr><td>The server is lost <td>Only the calls that are asking wait for the timeout. Later
 *     ones go by the policy below. Charges are summed in memory for each account, and sent
 *     when it is back.
 * <tr><td>The server restarts empty or from an older copy, fails over, or is flushed
 *     <td>Running replicas write back their holds and the accounts that they know; see below.
 * <tr><td>The server evicts a key <td>That account starts from zero. Use {@code
 *     maxmemory-policy noeviction}. A full server then counts as lost.
 * </table>
 *
 * <p>Each replica keeps copies of the accounts that it used last, in about 32 MB at most: some
 * 80,000 tenants with one calendar limit each. They have what was used and granted, and tenants'
 * own limits. After a loss the fullest copy of each account counts, once, and what is spent
 * meanwhile goes on top. A reset or a change of limits wins over any copy from before it, and all
 * replicas hear of one within a second. These bounds remain:
 *
 * <ul>
 *   <li>What no running replica has a copy of is lost, so still use {@code appendonly yes}.
 *   <li>A replica begins to write back about a second after it reaches the server. Until it is
 *       done, the others go by what they know themselves.
 *   <li>One that is back over 15 minutes late sets counts to at least its own, with nothing on top.
 *   <li>If the server is lost while it replies, that one command's charges can count twice.
 * </ul>
 *
 * <table>
 * <caption>The outage policies</caption>
 * <tr><th>{@code OutagePolicy} <th>A replica admits, in an outage
 * <tr><td>{@code SHARE}, the default <td>Up to an eighth ({@code withAssumedReplicas}) of what
 *     it last heard was left of each limit; once that cycle is over, an eighth of the limit.
 *     Each replica can pass a limit by at most that share.
 * <tr><td>{@code ALLOW_ALL} <td>The same, with all that was left in place of an eighth.
 * <tr><td>{@code REFUSE_ALL} <td>Nothing.
 * </table>
 *
 * <p>A replica remembers the 20,000 accounts that it served last. Any other tenant might have
 * nothing left, and is refused with the constraint {@code USAGE_OUTAGE}.
 *
 * <p>Cycles go by each bulkhead's clock, so a charge can lapse early or late by as much as clocks
 * differ. A replica that is behind is charged to the cycle that others have begun. Nothing is
 * deleted until the server's clock agrees that it has lapsed. Leases go by the server's clock
 * alone.
 *
 * <h2>On the server</h2>
 *
 * <table>
 * <caption>Keys</caption>
 * <tr><th>Key, after {@code llm-bulkhead:{usage}:v1} <th>Holds <th>Expires
 * <tr><td>{@code :t:NAME}, {@code :c:NAME}, {@code :b:NAME} <td>A tenant's, class's or
 *     bulkhead's account <td>Within a minute after its last charge has lapsed; a day after its
 *     last change while something is held; never while a tenant has limits of its own. It stays
 *     for a cycle and a day after a reset, and for 32 days after a change of limits
 * <tr><td>{@code :top:…} <td>The 10,000 largest tenants of an eighth of a cycle, for
 *     {@code largest} <td>Soon after their charges
 * <tr><td>Nothing <td>The replicas' leases, and which accounts operators changed last <td>A day after its last use
 * </table>
 *
 * <p>{@code v1} is the format version. In a name, braces, {@code %} and all but printable ASCII are
 * escaped, so no two names share a key. All keys have one hash tag, because a call draws on several
 * accounts at once. In a cluster they are therefore on one node. Over a rolling period, {@code
 * largest} can miss a tenant if more than 9,000 others were larger when it last called and have
 * lapsed since.
 *
 * <p>An ACL user on a single server needs:
 *
 * <pre>{@code
 * ~llm-bulkhead:* +@connection +eval +evalsha +time +mget +set +del +hget +hset +hdel +hkeys
 * +pexpire +pttl +zadd +zrevrange +zremrangebyrank
 * }</pre>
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
