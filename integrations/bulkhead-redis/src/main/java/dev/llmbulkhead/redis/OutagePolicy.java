package dev.llmbulkhead.redis;

/** What a replica does while the server is down or silent. */
public enum OutagePolicy {
  /**
   * Admits a call only while the replica is below an even share of the last known limits. A replica
   * that has never reached the server goes by {@link RedisLimits#withAssumedReplicas}.
   */
  SHARE,
  /** Refuses every call. */
  REFUSE_ALL,
  /** Admits as if the replica were the only one: each may then use the whole of the limits. */
  ALLOW_ALL
}
