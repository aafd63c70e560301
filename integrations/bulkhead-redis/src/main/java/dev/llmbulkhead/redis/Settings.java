package dev.llmbulkhead.redis;

import io.lettuce.core.AbstractRedisClient;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;

/**
 * The settings of one bulkhead's gate. Times are in nanoseconds.
 *
 * @param key the name of its one hash, and of its channel
 */
record Settings(
    AbstractRedisClient client,
    String name,
    String key,
    long lease,
    long timeout,
    OutagePolicy policy) {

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

  void log(Level level, String text) {
    System.getLogger("dev.llmbulkhead").log(level, "Bulkhead '" + name + "' " + text);
  }
}
