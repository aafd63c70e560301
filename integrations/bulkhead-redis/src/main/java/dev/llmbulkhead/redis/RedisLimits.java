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
    return RedisGate.open(settings("Bulkhead '" + name + "'", key), terms, listener);
  }

  Settings forUsage() {
    return settings("The usage store '" + keyPrefix + "'", UsageKeys.under(keyPrefix).replicas());
  }

  private Settings settings(String subject, String key) {
    return new Settings(
        client, subject, key, lease.toNanos(), timeout.toNanos(), policy, assumedReplicas);
  }
}
