package dev.llmbulkhead.redis;

import io.lettuce.core.AbstractRedisClient;
import java.lang.System.Logger.Level;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * The settings of one bulkhead's gate, or of a usage store. Times are in nanoseconds.
 *
 * @param subject how its log lines begin
 * @param key the name of a gate's one hash and of its channel, or of a store's first key
 * @param assumedReplicas how many share the limits, until the server has said
 */
record Settings(
    AbstractRedisClient client,
    String subject,
    String key,
    long lease,
    long timeout,
    OutagePolicy policy,
    int assumedReplicas) {

  /** How long connecting and joining may take. No call waits for them. */
  static final long CONNECT_TIMEOUT = TimeUnit.SECONDS.toNanos(5);

  /** Returns the longest time between exchanges, which also makes up for any lost message. */
  long heartbeat() {
    return Math.min(lease / 5, TimeUnit.SECONDS.toNanos(1));
  }

  /** Returns how often the gate looks at the time. */
  long tick() {
    return Math.min(timeout / 4, heartbeat() / 2);
  }

  /** Returns how long a reply may take. */
  long patience(boolean connected) {
    return Math.max(timeout, connected ? 0 : CONNECT_TIMEOUT);
  }

  /**
   * Returns whether this process stood still between two ticks. A reply may then be waiting to be
   * read, which excuses the server once.
   */
  boolean stoodStill(long sinceLastTick) {
    return sinceLastTick > tick() + timeout / 2;
  }

  /** Waits a while for the first try to connect, and closes what has an unusable client. */
  void awaitFirstTry(CompletableFuture<Boolean> firstTry, Runnable close, String ifSilent) {
    try {
      firstTry.get(CONNECT_TIMEOUT, TimeUnit.NANOSECONDS);
    } catch (ExecutionException unusable) {
      close.run();
      throw new IllegalArgumentException(
          "The Redis client needs a URI of its own and must not be shut down", unusable.getCause());
    } catch (TimeoutException silent) {
      log(Level.WARNING, ifSilent + ": the server has not replied");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    firstTry.complete(false);
  }

  /** Says how calls are decided without the server, given the replicas that it last counted. */
  String outagePlan(int knownReplicas) {
    String plan = "follows the policy " + policy;
    if (policy != OutagePolicy.SHARE) {
      return plan;
    }
    return knownReplicas > 0
        ? "%s, with 1/%d of each limit".formatted(plan, knownReplicas)
        : "%s, with 1/%d of each limit, as it assumes that many replicas"
            .formatted(plan, assumedReplicas);
  }

  void log(Level level, String text) {
    System.getLogger("dev.llmbulkhead").log(level, subject + " " + text);
  }
}
