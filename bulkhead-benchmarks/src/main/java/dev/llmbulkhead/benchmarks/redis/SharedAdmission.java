package dev.llmbulkhead.benchmarks.redis;

import static dev.llmbulkhead.benchmarks.redis.Throughput.ROUNDS;
import static dev.llmbulkhead.benchmarks.redis.Throughput.median;
import static dev.llmbulkhead.benchmarks.redis.Throughput.perSecond;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.redis.Throughput.Cycle;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.redis.OutagePolicy;
import dev.llmbulkhead.redis.RedisLimits;
import dev.llmbulkhead.request.LlmRequest;
import io.lettuce.core.RedisClient;
import io.lettuce.core.api.sync.RedisCommands;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RPermitExpirableSemaphore;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Admission through Redis, beside Redisson and beside a bare round trip. */
public final class SharedAdmission implements Experiment {
  private static final int SLOTS = 10_000;
  private static final int TOKENS = 1_500;
  private static final long TOKENS_PER_SECOND = 1_000_000_000;
  private static final LlmRequest REQUEST = LlmRequest.builder().user("Hello").build();
  private static final CallOptions OPTIONS =
      CallOptions.defaults().withReservation(Reservation.of(1_000, TOKENS - 1_000));
  private static final TokenUsage USAGE = TokenUsage.of(1_000, 200);

  @Override
  public String title() {
    return "Limits shared through Redis";
  }

  @Override
  public String description() {
    return """
    Virtual threads call a `redis-server` on loopback. We take a slot, budget and quota, and settle against usage.
    Redisson takes an `RPermitExpirableSemaphore` and an `RRateLimiter` in parallel and does not wait for the release; it
    has no budget and no refund.
    """;
  }

  @Override
  public int order() {
    return 70;
  }

  @Override
  public Table run(Settings settings) throws Exception {
    Duration each = Duration.ofMillis(settings.quick() ? 400 : 1_000);
    try (var server = new LocalRedis();
        var lettuce = RedisClient.create(server.uri())) {
      var config = new Config();
      config.useSingleServer().setAddress(server.uri());
      RedissonClient redisson = Redisson.create(config);
      LlmBulkhead bulkhead = bulkhead(lettuce);
      try {
        var table = new Table("Callers", "**llm-bulkhead**, calls a second", "Redisson");
        compareThroughput(table, bulkhead, redisson, each);
        return table.note(
            latency(bulkhead, lettuce.connect().sync(), each) + " " + Throughput.method(each));
      } finally {
        bulkhead.close();
        redisson.shutdown();
      }
    }
  }

  /** It refuses in an outage, so that no call is counted that the server did not decide. */
  private static LlmBulkhead bulkhead(RedisClient client) {
    return LlmBulkhead.builder("gpt-4o", SLOTS)
        .name("benchmark")
        .tokenBudget((long) SLOTS * TOKENS)
        .quota(Quota.settled().tokensPerMinute(60 * TOKENS_PER_SECOND))
        .shareLimits(
            RedisLimits.of(client)
                .withTimeout(Duration.ofSeconds(5))
                .withOutagePolicy(OutagePolicy.REFUSE_ALL))
        .build();
  }

  private static void compareThroughput(
      Table table, LlmBulkhead bulkhead, RedissonClient redisson, Duration each) throws Exception {
    RPermitExpirableSemaphore slots = redisson.getPermitExpirableSemaphore("slots");
    slots.trySetPermits(SLOTS);
    RRateLimiter rate = redisson.getRateLimiter("rate");
    rate.trySetRate(RateType.OVERALL, TOKENS_PER_SECOND, Duration.ofSeconds(1));
    List<Cycle> cycles =
        List.of(
            () -> bulkhead.acquire(REQUEST, OPTIONS).orElseThrow().release(USAGE),
            () -> {
              var permit = slots.tryAcquireAsync(0, 60, TimeUnit.SECONDS);
              var tokens = rate.tryAcquireAsync(TOKENS);
              require(tokens.get() && permit.get() != null);
              var _ = slots.releaseAsync(permit.get());
            });
    for (Cycle cycle : cycles) {
      perSecond(cycle, 16, each.multipliedBy(6));
    }
    for (int callers : new int[] {1, 16, 256}) {
      double[] rates = Throughput.medians(cycles, callers, each);
      table.row(callers, rates[0], rates[1]);
    }
  }

  private static String latency(
      LlmBulkhead bulkhead, RedisCommands<String, String> redis, Duration each) throws Exception {
    perSecond(redis::ping, 1, each.multipliedBy(3));
    var admissions = new ArrayList<Long>();
    var pings = new ArrayList<Long>();
    Callable<Integer> caller =
        () -> {
          for (long end = System.nanoTime() + ROUNDS * each.toNanos(); System.nanoTime() < end; ) {
            for (int i = 0; i < 200; i++) {
              long start = System.nanoTime();
              Permit permit = bulkhead.acquire(REQUEST, OPTIONS).orElseThrow();
              admissions.add(System.nanoTime() - start);
              permit.release(USAGE);
            }
            for (int i = 0; i < 200; i++) {
              long start = System.nanoTime();
              redis.ping();
              pings.add(System.nanoTime() - start);
            }
          }
          return 0;
        };
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      threads.submit(caller).get();
    }
    return "The median admission takes %d µs, and a `PING` %d µs."
        .formatted(Math.round(medianMicros(admissions)), Math.round(medianMicros(pings)));
  }

  private static void require(boolean admitted) {
    if (!admitted) {
      throw new IllegalStateException("Redisson refused a call, so the limits are too low");
    }
  }

  private static double medianMicros(List<Long> nanos) {
    return median(nanos.stream().mapToDouble(time -> time / 1e3).toArray());
  }
}
