package dev.llmbulkhead.redis;

import java.util.List;

/**
 * The part of a reply that comes only with new terms, and at each heartbeat.
 *
 * @param now the server's time, in µs
 * @param recovering whether the server still expects replicas back after it has lost them
 * @param ofFirstRelease how many replicas run release 0.1.0
 * @param configurations those of all the other replicas
 * @param windows the charges of each allowance, oldest first; none for a bucket
 */
record Survey(
    long now,
    boolean recovering,
    int ofFirstRelease,
    List<String> configurations,
    List<List<Charge>> windows) {

  /** An amount that was spent this many nanoseconds ago. */
  record Charge(long age, double sum) {}

  boolean lacksReplicasOf(String configuration) {
    return !recovering && !configurations.contains(configuration);
  }
}
