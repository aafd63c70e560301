import org.jspecify.annotations.NullMarked;

/**
 * One set of limits for all replicas, on Redis or Valkey. Start at {@link
 * dev.llmbulkhead.redis.RedisLimits}.
 */
@NullMarked
module dev.llmbulkhead.redis {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires transitive lettuce.core;
  requires tools.jackson.databind;

  exports dev.llmbulkhead.redis;
}
