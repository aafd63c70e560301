package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.redis.OutagePolicy;
import dev.llmbulkhead.redis.RedisLimits;
import dev.llmbulkhead.redis.RedisUsageStore;
import dev.llmbulkhead.shared.SharedLimits;
import dev.llmbulkhead.usage.UsageStore;
import java.util.Optional;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;

/** Shares limits through the application's Redis client. It links to Spring Data and Lettuce. */
final class RedisSharing {
  private RedisSharing() {}

  /** Returns nothing if the application has no such client. */
  static Optional<SharedLimits> find(BeanFactory beans, RedisProperties properties) {
    LettuceConnectionFactory connections =
        beans.getBeanProvider(LettuceConnectionFactory.class).getIfAvailable();
    if (connections == null) {
      return Optional.empty();
    }
    RedisLimits limits = RedisLimits.of(connections.getRequiredNativeClient());
    limits = with(limits, properties.keyPrefix(), RedisLimits::withKeyPrefix);
    limits = with(limits, properties.lease(), RedisLimits::withLease);
    limits = with(limits, properties.timeout(), RedisLimits::withTimeout);
    limits = with(limits, properties.assumedReplicas(), RedisLimits::withAssumedReplicas);
    return Optional.of(with(limits, properties.outagePolicy(), RedisSharing::withPolicy));
  }

  /** Opens a usage store with the settings that {@link #find} returned. */
  static UsageStore usageStore(SharedLimits settings) {
    return RedisUsageStore.open((RedisLimits) settings);
  }

  static void awaitDisconnected(SharedLimits limits) {
    ((RedisLimits) limits).awaitDisconnected();
  }

  private static RedisLimits withPolicy(RedisLimits limits, RedisProperties.Outage policy) {
    return limits.withOutagePolicy(OutagePolicy.valueOf(policy.name()));
  }
}
