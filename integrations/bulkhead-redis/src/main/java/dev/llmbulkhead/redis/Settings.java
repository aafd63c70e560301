package dev.llmbulkhead.redis;

import io.lettuce.core.AbstractRedisClient;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;

/**
 * The settings of one bulkhead's gate. Times are in nanoseconds.
 *
 * @param key the name of its one hash, and of its channel
 * @param assumedReplicas how many share the limits, until the server has said
 */
record Settings(
    AbstractRedisClient client,
    String name,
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
    System.getLogger("dev.llmbulkhead").log(level, "Bulkhead '" + name + "' " + text);
  }
}
