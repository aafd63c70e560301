package dev.llmbulkhead.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.shared.SharedTerms;
import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.RedisClient;
import io.lettuce.core.cluster.RedisClusterClient;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Keeps the limits of bulkheads on Redis or Valkey, so that all replicas share them.
 *
 * {@snippet :
 * LlmBulkhead bulkhead =
 *     LlmBulkhead.builder("gpt-4o", 100).name("chat").shareLimits(RedisLimits.of(client)).build();
 * }
 *
 * <p>This is an immutable value, and one may serve many bulkheads. Each bulkhead opens two
 * connections from the client, and closes them once it is closed and idle. The client stays yours.
 * It also holds the settings of a {@link RedisUsageStore}.
 *
 * <p>The server only passes a pause on, and keeps those of the latest 64 upstreams. Each replica
 * holds back that upstream's calls itself. Debt is at most one period's amount, whatever usage a
 * reply claims.
 *
 * <h2>How a call is decided</h2>
 *
 * <ol>
 *   <li>The replica books the call against its own limits.
 *   <li>One script on the server checks and books all the shared limits at once, on the server's
 *       clock. That is one round trip; under load, calls share it.
 *   <li>If the server denies the call, the replica undoes its booking, so the call has spent
 *       nothing. It then waits or is refused by the usual rules: {@code maxQueue} waits only for a
 *       slot, and {@code fairQueue} and batches for anything. A refusal has the constraint {@code
 *       SHARED}.
 * </ol>
 *
 * <p>Releases, usage reports and abandoned slots never make the caller wait. They go to the server
 * within about 2 ms. A queue timeout does not count the first round trip.
 *
 * <h2>Turns between replicas</h2>
 *
 * <p>A replica with a waiting call takes a place in a line on the server. What that call needs is
 * set aside from the replicas behind it, and a message wakes it when there is room. Replicas that
 * all have waiters therefore take turns, one call each, and a large call is not starved by small
 * ones.
 *
 * <p>Calls that do not wait are protected too. If a replica is refused twice while others are
 * served, room for one call is kept for it for 1 to 5 seconds, provided that it would stay within
 * an even share of each limit.
 *
 * <h2>When the server is lost</h2>
 *
 * <p>Only the calls that are asking at that moment wait for the timeout, and at most a quarter
 * longer. Later ones are decided at once, by the {@link OutagePolicy}, and a refusal has the
 * constraint {@code SHARED_OUTAGE}. Under {@code SHARE} a replica also keeps to an even share of
 * the quota that was left. The replica reconnects about twice a second, then restores what it holds
 * and books what it has spent. {@code stats().shared()} gives the state, the number of replicas,
 * their totals and the outages so far. {@code BulkheadEvent.SharedStateChanged} announces each
 * change, and a warning is logged with the cause.
 *
 * <h2>Bounds on overshoot</h2>
 *
 * <p>These hold under {@code SHARE}, for a limit <i>L</i> on slots or tokens and <i>n</i> replicas.
 * A share of the slots is <i>L</i>/<i>n</i> rounded up. A share of the tokens is <i>L</i>/<i>n</i>,
 * or one call if that is larger. Whatever is over the limit drains: the server admits nothing until
 * the total is back under it.
 *
 * <table>
 * <caption>What each failure can cost</caption>
 * <tr><th>Failure <th>What happens <th>Most that is held at once
 * <tr><td>A replica is killed <td>Its holds come back when its lease ends. <td><i>L</i>
 * <tr><td>A replica is frozen past its lease <td>The others get its holds. On resuming it
 *     restores them, as its calls are still running. <td><i>L</i> + what it held
 * <tr><td>One replica is cut off <td>It keeps to its share. The others get its holds when its
 *     lease ends. <td><i>L</i> + the larger of its share and what it held
 * <tr><td>The server is down or silent <td>Each keeps to its share. One that held more keeps
 *     its running calls. <td><i>L</i> + (<i>n</i> − 1) shares
 * <tr><td>The server restarts empty <td>As above, until all <i>n</i> have restored their holds
 *     or 5 seconds have passed. One that is later than that counts as cut off. <td><i>L</i> +
 *     (<i>n</i> − 1) shares
 * <tr><td>The server fails over <td>As when it is down. The new primary's copy may lack the
 *     last admissions until their replicas are back. <td>The same, plus those admissions
 * </table>
 *
 * <p>A replica that first starts while the server is empty knows of no others, and may take up to
 * <i>L</i> before they are back.
 *
 * <p>The quota is kept while all replicas are without the server, to within one call each. Each
 * goes by what it last heard, which is at most a second old; when a quota of more than a minute
 * runs out, all are told at once. A replica that alone is cut off may add its share of the rate.
 * After an empty restart the first replica back restores all that was spent, with its age, and
 * leaves the others their shares of the rest. A spent quota therefore stays spent. Replicas that
 * have never reached the server know nothing of what was spent, and each may add its assumed share.
 * A command that is repeated after a lost reply counts once.
 *
 * <h2>Changing limits</h2>
 *
 * <table>
 * <caption>What each change does</caption>
 * <tr><th>Action <th>Effect
 * <tr><td>{@code applyLimits} on any replica <td>The server takes a higher revision and all
 *     replicas adopt it. In an outage it applies here at once, and elsewhere when the server
 *     is back.
 * <tr><td>{@code setBudget} <td>The server gives it the next revision, so racing calls all get
 *     their own. In an outage it throws {@code IllegalStateException}.
 * <tr><td>{@code resetQuota} on any replica <td>All forget what was spent, and all pauses. A
 *     replica that was cut off meanwhile does not bring it back. In an outage it holds here at
 *     once, and elsewhere when the server is back.
 * <tr><td>A redeploy changes the configured limits <td>They replace the server's as a whole,
 *     an operator's changes too, with the next revision and a log line.
 * <tr><td>A replica restarts with unchanged limits <td>An operator's changes stay.
 * <tr><td>An old replica restarts during a redeploy <td>It follows the newer limits.
 * <tr><td>A rollback <td>The earlier limits apply when the last replica with the newer ones
 *     has left. Replicas that had the earlier ones all along wait four leases more, in case
 *     the newer ones restart.
 * <tr><td>A redeploy adds or drops a budget, a quota or classes <td>Old replicas adopt the
 *     rest and log a warning.
 * </table>
 *
 * <p>Of two configurations, the newer is the one with the higher {@code initialRevision}, or else
 * the one that was first deployed later.
 *
 * <h2>On the server</h2>
 *
 * <p>A bulkhead has one hash and one channel, both named {@code llm-bulkhead:v1:{name}}, with the
 * name URL-encoded. {@code v1} is the format version: releases that use different versions share
 * nothing, so during such an upgrade each group has the whole of the limits. The hash holds
 * figures, the limits with their class names, digests of paused upstreams, and a random id for each
 * replica. It holds no prompt, and no tenant but those that the limits name. It expires once it has
 * been unused for an hour, or for twice the quota's longest period if that is longer.
 *
 * <p>Replicas of 0.1.0 and 0.2.0 share one hash, so a rolling upgrade keeps the limits and what was
 * spent. Those of 0.1.0 do not hear of the newer ones' pauses, and ignore allowances and
 * deployments; limits that they write leave those as they are. A hash of 0.1.0 does not say which
 * configuration it began as. If its revision is above the new replica's {@code initialRevision},
 * its limits stay, and a warning says so.
 *
 * <p>An ACL user on a single server needs:
 *
 * <pre>{@code
 * ~llm-bulkhead:* &llm-bulkhead:* +@connection +eval +evalsha +subscribe +publish +time
 * +hget +hmget +hset +hdel +hkeys +pexpire
 * }</pre>
 *
 * <p>Without the channel, a replica logs a warning and learns of freed capacity only when it renews
 * its lease.
 */
public final class RedisLimits implements SharedLimits {
  /** Changes whenever replicas of two releases could not share one key. */
  private static final String FORMAT = "v1";

  private static final Duration LONGEST = Duration.ofHours(1);

  private final AbstractRedisClient client;
  private final String keyPrefix;
  private final Duration lease;
  private final Duration timeout;
  private final OutagePolicy policy;
  private final int assumedReplicas;
  private final Set<RedisGate> gates = ConcurrentHashMap.newKeySet();

  private RedisLimits(
      AbstractRedisClient client,
      String keyPrefix,
      Duration lease,
      Duration timeout,
      OutagePolicy policy,
      int assumedReplicas) {
    this.client = client;
    this.keyPrefix = keyPrefix;
    this.lease = lease;
    this.timeout = timeout;
    this.policy = policy;
    this.assumedReplicas = assumedReplicas;
  }

  /**
   * Returns the default settings for a client, whose address, TLS and credentials are used.
   *
   * @param client a {@link RedisClient} that was created with the URI of a server or of Sentinels,
   *     or a {@link RedisClusterClient}
   */
  public static RedisLimits of(AbstractRedisClient client) {
    Objects.requireNonNull(client, "client");
    if (!(client instanceof RedisClient || client instanceof RedisClusterClient)) {
      throw invalid("client", client.getClass(), "a RedisClient or a RedisClusterClient");
    }
    return new RedisLimits(
        client,
        "llm-bulkhead",
        Duration.ofSeconds(15),
        Duration.ofMillis(500),
        OutagePolicy.SHARE,
        8);
  }

  /**
   * Returns a copy whose keys and channels begin with {@code prefix}, to keep apart environments
   * that use one server. The default is {@code llm-bulkhead}.
   */
  public RedisLimits withKeyPrefix(String prefix) {
    if (prefix.isBlank() || prefix.contains("{") || prefix.contains("}")) {
      throw invalid(
          "keyPrefix", prefix, "not blank, and free of braces, which mark the key's hash tag");
    }
    return new RedisLimits(client, prefix, lease, timeout, policy, assumedReplicas);
  }

  /**
   * Returns a copy in which a replica's holds come back once it has been silent for {@code lease},
   * from 100 ms to an hour. A live replica renews it, however long its calls take. The default is
   * 15 seconds.
   *
   * <p>The renewal comes every second, or five times a lease if that is more often.
   */
  public RedisLimits withLease(Duration lease) {
    return new RedisLimits(
        client, keyPrefix, within("lease", lease, 100), timeout, policy, assumedReplicas);
  }

  /**
   * Returns a copy in which the server counts as lost once a reply has taken {@code timeout}, from
   * 10 ms to an hour. The default is 500 ms.
   */
  public RedisLimits withTimeout(Duration timeout) {
    return new RedisLimits(
        client, keyPrefix, lease, within("timeout", timeout, 10), policy, assumedReplicas);
  }

  /** Returns a copy with another policy for outages. The default is {@link OutagePolicy#SHARE}. */
  public RedisLimits withOutagePolicy(OutagePolicy policy) {
    return new RedisLimits(
        client,
        keyPrefix,
        lease,
        timeout,
        Objects.requireNonNull(policy, "policy"),
        assumedReplicas);
  }

  /**
   * Returns a copy in which a replica that has never reached the server takes itself for one of
   * {@code replicas}, and serves within that share of each limit. The default is 8. It matters only
   * under {@link OutagePolicy#SHARE}.
   */
  public RedisLimits withAssumedReplicas(int replicas) {
    if (replicas < 1) {
      throw invalid("assumedReplicas", replicas, "at least 1");
    }
    return new RedisLimits(client, keyPrefix, lease, timeout, policy, replicas);
  }

  private static IllegalArgumentException invalid(String setting, Object value, String rule) {
    return new IllegalArgumentException(setting + " is " + value + ", but must be " + rule);
  }

  private static Duration within(String setting, Duration value, long leastMillis) {
    if (value.compareTo(LONGEST) > 0 || value.compareTo(Duration.ofMillis(leastMillis)) < 0) {
      throw invalid(setting, value, "from " + leastMillis + " ms to an hour");
    }
    return value;
  }

  /** Called by the bulkhead. It waits up to five seconds for a server that is silent. */
  @Override
  public Gate open(String name, SharedTerms terms, Gate.Listener listener) {
    String key = keyPrefix + ":" + FORMAT + ":{" + URLEncoder.encode(name, UTF_8) + "}";
    RedisGate gate = RedisGate.open(settings("Bulkhead '" + name + "'", key), terms, listener);
    gates.add(gate);
    var unused = gate.left().thenRun(() -> gates.remove(gate));
    return gate;
  }

  /**
   * Waits until the bulkheads that were built with this very object have left the server, which
   * each does just after it is closed and drained. Call it before you shut the client down.
   *
   * @return false if one has not left within two seconds more than the timeout
   */
  public boolean awaitDisconnected() {
    var leaving = gates.stream().map(RedisGate::left).toArray(CompletableFuture<?>[]::new);
    return CompletableFuture.allOf(leaving)
        .thenApply(all -> true)
        .completeOnTimeout(false, timeout.plusSeconds(2).toNanos(), TimeUnit.NANOSECONDS)
        .join();
  }

  Settings forUsage() {
    return settings("The usage store '" + keyPrefix + "'", UsageKeys.under(keyPrefix).replicas());
  }

  private Settings settings(String subject, String key) {
    return new Settings(
        client, subject, key, lease.toNanos(), timeout.toNanos(), policy, assumedReplicas);
  }
}
