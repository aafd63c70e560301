import org.jspecify.annotations.NullMarked;

/**
 * One set of limits for all replicas, on Redis or Valkey. Start at {@link
 * dev.llmbulkhead.redis.RedisLimits}, and for tenants' usage at {@link
 * dev.llmbulkhead.redis.RedisUsageStore}.
 */
@NullMarked
module dev.llmbulkhead.redis {
  requires static org.jspecify;
  requires transitive dev.llmbulkhead;
  requires transitive lettuce.core;
  requires tools.jackson.databind;

  // Lettuce is an automatic module, so it cannot ask for the named modules that it needs.
  requires io.netty.handler;
  requires io.netty.resolver.dns;
  requires org.slf4j;

  exports dev.llmbulkhead.redis;
}
