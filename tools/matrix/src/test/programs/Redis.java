package com.example.app;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.redis.RedisLimits;
import dev.llmbulkhead.shared.SharedState;
import io.lettuce.core.RedisClient;
import java.time.Duration;
import java.util.UUID;

final class Redis implements AddOn {
  @Override
  public void configure(BulkheadBuilder builder) {
    RedisClient redis = RedisClient.create(System.getProperty("redis"));
    builder
        .name(UUID.randomUUID().toString())
        .quota(Quota.openAi().tokensPerMinute(1_000_000))
        // A busy machine must not pass for an outage.
        .shareLimits(
            RedisLimits.of(redis)
                .withLease(Duration.ofMinutes(2))
                .withTimeout(Duration.ofSeconds(20)));
  }

  /** A linkage error looks like an outage, in which calls still pass. */
  @Override
  public void verify(LlmBulkhead bulkhead) {
    var shared = bulkhead.stats().shared().orElseThrow();
    App.require(
        shared.state() == SharedState.CONNECTED && shared.admittedAlone() == 0,
        "no outage, not " + shared);
  }
}
