package dev.llmbulkhead.redis;

import static dev.llmbulkhead.redis.Spender.ALLOWANCE;
import static dev.llmbulkhead.redis.Spender.tokens;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.Usage;
import io.lettuce.core.RedisClient;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneId;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Bulkheads on the usage store, with calendars and with many tenants. */
@ExtendWith(NeedsServer.class)
class TenantLimitsTest {
  private static final ZoneId PARIS = ZoneId.of("Europe/Paris");

  @AutoClose private final Server server = new Server();
  private final RedisLimits settings =
      RedisLimits.of(server.client()).withTimeout(Fleet.NEVER_LATE);
  private final SimulatedTime time = new SimulatedTime();

  /** March and its last day both end on summer time, and that day has 23 hours. */
  @ParameterizedTest
  @ValueSource(strings = {"month", "day"})
  void anAllowanceComesBackAtTheZonesMidnightAndNotAgainWhenTheClockStepsBack(String unit) {
    Instant midnight = Instant.parse("2024-03-31T22:00:00Z");
    Cycle cycle = Cycle.parse(unit).in(PARIS);
    time.setTimeOfDay(midnight.minus(Duration.ofHours(23)));
    try (var first = new Spender(settings, cycle, time);
        var second = new Spender(settings, cycle, time)) {
      first.spend("acme", ALLOWANCE);
      assertThat(first.balance("acme").resetsAt()).isEqualTo(midnight);

      time.advance(Duration.ofHours(23).minusMillis(1));
      var refusal = (Rejection) second.ask("acme", 1);
      assertThat(refusal.reason()).isEqualTo(RejectReason.SPEND_LIMIT);
      assertThat(refusal.retryAfter()).contains(Duration.ofMillis(1));

      time.advance(Duration.ofMillis(1));
      second.spend("acme", ALLOWANCE);
      second.balance("acme");

      time.setTimeOfDay(midnight.minus(Duration.ofHours(2)));
      assertThat(first.ask("acme", 1)).isInstanceOf(Rejection.class);
      time.setTimeOfDay(midnight.plusSeconds(1));
      assertThat(tokens(first.balance("acme").used())).isEqualTo(ALLOWANCE);
    }
  }

  @Test
  void anOperatorsChangesHoldOnEveryReplica() {
    try (var first = new Spender(settings);
        var second = new Spender(settings)) {
      Usage usage = first.bulkhead.usage();
      second.spend("acme", ALLOWANCE);
      second.balance("acme");

      usage.grant(Account.tenant("acme"), Unit.MONEY, new BigDecimal("0.5"));
      second.spend("acme", ALLOWANCE / 2);
      assertThat(second.ask("acme", 1)).isInstanceOf(Rejection.class);
      assertThat(tokens(usage.largest(Unit.MONEY, 5).getFirst().used())).isEqualTo(1_500_000);

      usage.reset(Account.tenant("acme"));
      usage.setSpend("acme", SpendLimit.rolling(new BigDecimal("0.001"), Duration.ofDays(30)));
      second.spend("acme", 1_000);
      assertThat(second.ask("acme", 1)).isInstanceOf(Rejection.class);
    }
  }

  @Test
  void tenantsNeedNoConnectionsOfTheirOwn() {
    try (var replica = new Spender(settings)) {
      replica.spend("first", 1_000);
      long before = connections();

      IntStream.range(0, 300).forEach(i -> replica.spend("tenant " + i, 1_000));

      assertThat(connections()).isLessThanOrEqualTo(before);
    }
  }

  private long connections() {
    return server.say("CLIENT LIST").lines().filter(line -> line.contains("cmd=eval")).count();
  }

  @Test
  void theManualsExampleRunsOnItsPermissions() throws InterruptedException {
    String rules =
        "~llm-bulkhead:* +@connection +eval +evalsha +time +mget +set +del +hget +hset +hdel +hkeys"
            + " +pexpire +pttl +zadd +zrevrange +zremrangebyrank";
    try (var node = new Node("user app on >right " + rules)) {
      RedisClient redis = RedisClient.create("redis://app:right@" + Node.HOST + ":" + node.port);

      RedisUsageStore store = RedisUsageStore.open(redis);
      LlmBulkhead bulkhead =
          LlmBulkhead.builder("gpt-4o", 100)
              .tenantSpend(SpendLimit.perMonth(new BigDecimal("25")))
              .usageStore(store)
              .build();

      Eventually.holds("the server", () -> Call.reaches(store));
      bulkhead.acquire(Fleet.REQUEST).orElseThrow().release(TokenUsage.of(10, 10));
      assertThat(bulkhead.usage().largest(Unit.MONEY, 1)).hasSize(1);

      bulkhead.close();
      bulkhead.drain();
      store.close();
      redis.shutdown();
      assertThat(node.say("ACL LOG")).isEqualTo("*0\r\n");
    }
  }
}
