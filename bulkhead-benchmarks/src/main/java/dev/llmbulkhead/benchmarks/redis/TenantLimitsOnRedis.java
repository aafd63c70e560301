package dev.llmbulkhead.benchmarks.redis;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Experiment;
import dev.llmbulkhead.benchmarks.harness.Settings;
import dev.llmbulkhead.benchmarks.harness.Table;
import dev.llmbulkhead.benchmarks.redis.Throughput.Cycle;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.redis.OutagePolicy;
import dev.llmbulkhead.redis.RedisLimits;
import dev.llmbulkhead.redis.RedisUsageStore;
import dev.llmbulkhead.request.LlmRequest;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.AsyncBucketProxy;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.lettuce.core.RedisClient;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;

/** A quota for each tenant on Redis, beside a Bucket4j bucket for each. */
public final class TenantLimitsOnRedis implements Experiment {
  private static final int TENANTS = 10_000;
  private static final long TOKENS_PER_DAY = 1_000_000_000_000L;
  private static final Reservation WORST = Reservation.of(1_000, 500);
  private static final TokenUsage USAGE = TokenUsage.of(1_000, 200);
  private static final LlmRequest REQUEST = LlmRequest.builder().user("Hello").build();

  @Override
  public String title() {
    return "Limits for each tenant on Redis";
  }

  @Override
  public String description() {
    return """
    Each call takes its worst case from its tenant's daily tokens, and settles. Bucket4j has asynchronous proxies with
    `batching`, and does not wait for the refund. Our binding sends what its Redis modules send: a `GET`, then a swap.
    """;
  }

  @Override
  public int order() {
    return 71;
  }

  @Override
  public Table run(Settings settings) throws Exception {
    Duration each = Duration.ofMillis(settings.quick() ? 400 : 1_000);
    try (var server = new LocalRedis();
        var client = RedisClient.create(server.uri());
        // It refuses in an outage, so that no call is counted that the server did not decide.
        var store =
            RedisUsageStore.open(
                RedisLimits.of(client)
                    .withTimeout(Duration.ofSeconds(5))
                    .withOutagePolicy(OutagePolicy.REFUSE_ALL));
        LlmBulkhead bulkhead =
            LlmBulkhead.builder("gpt-4o", 10_000)
                .tenantQuota(Quota.settled().tokensPerDay(TOKENS_PER_DAY))
                .usageStore(store)
                .build()) {
      List<AsyncBucketProxy> buckets = buckets(client);
      for (Cycle cycle : List.of(ours(bulkhead, TENANTS), theirs(buckets, TENANTS))) {
        Throughput.perSecond(cycle, 16, each.multipliedBy(8));
      }
      var table = new Table("Tenants", "Callers", "**llm-bulkhead**, calls a second", "Bucket4j");
      for (int tenants : new int[] {TENANTS, 1}) {
        for (int callers : new int[] {1, 16}) {
          List<Cycle> cycles = List.of(ours(bulkhead, tenants), theirs(buckets, tenants));
          double[] rates = Throughput.medians(cycles, callers, each);
          table.row(tenants, callers, rates[0], rates[1]);
        }
      }
      return table.note(Throughput.method(each));
    }
  }

  private static Cycle ours(LlmBulkhead bulkhead, int tenants) {
    List<CallOptions> options =
        IntStream.range(0, tenants)
            .mapToObj(i -> CallOptions.defaults().withReservation(WORST).withTenant("tenant-" + i))
            .toList();
    return () -> bulkhead.acquire(REQUEST, anyOf(options, tenants)).orElseThrow().release(USAGE);
  }

  private static List<AsyncBucketProxy> buckets(RedisClient client) {
    BucketConfiguration daily =
        BucketConfiguration.builder()
            .addLimit(
                limit ->
                    limit.capacity(TOKENS_PER_DAY).refillGreedy(TOKENS_PER_DAY, Duration.ofDays(1)))
            .build();
    var proxies = new BucketsOnRedis(client).asAsync();
    return IntStream.range(0, TENANTS)
        .mapToObj(
            i ->
                proxies
                    .builder()
                    .withOptimization(Optimizations.batching())
                    .build(
                        ("tenant-" + i).getBytes(UTF_8),
                        () -> CompletableFuture.completedFuture(daily)))
        .toList();
  }

  private static Cycle theirs(List<AsyncBucketProxy> buckets, int tenants) {
    return () -> {
      AsyncBucketProxy bucket = anyOf(buckets, tenants);
      if (!bucket.tryConsume(WORST.total()).get()) {
        throw new IllegalStateException("Bucket4j refused a call, so the limit is too low");
      }
      var _ = bucket.addTokens(WORST.total() - USAGE.total());
    };
  }

  private static <T> T anyOf(List<T> ofTenants, int tenants) {
    return ofTenants.get(ThreadLocalRandom.current().nextInt(tenants));
  }
}
