package dev.llmbulkhead.benchmarks.admission;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** A tenant's daily tokens and monthly money, in memory. */
public class TenantLimits implements Comparison {
  private static final long TOKENS = 1_000_000_000_000L;
  private static final long DOLLARS = 2_000_000;
  private static final long NANO = 1_000_000_000;
  private static final TokenUsage USED = TokenUsage.of(870, 60);

  /** The tenants, all of which have called before. */
  @State(Scope.Benchmark)
  public abstract static class Tenants {
    @Param("100")
    public int tenants;

    private String[] names = {};

    abstract String call(String tenant);

    /** Makes each tenant's first call. */
    @Setup
    public void meetAll() {
      names = IntStream.range(0, tenants).mapToObj(i -> "tenant-" + i).toArray(String[]::new);
      Arrays.stream(names).forEach(this::call);
    }

    String callAsAnyOf(int count) {
      return call(names[ThreadLocalRandom.current().nextInt(count)]);
    }
  }

  /** Ours. */
  public static class Ours extends Tenants {
    private final LlmBulkhead bulkhead =
        LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS)
            .tenantQuota(Quota.settled().tokensPerDay(TOKENS))
            .tenantSpend(SpendLimit.perMonth(BigDecimal.valueOf(DOLLARS)))
            .usageStore(UsageStore.inMemory())
            .build();

    @Override
    String call(String tenant) {
      return bulkhead.run(
          Peers.REQUEST, Peers.RESERVED.withTenant(tenant), _ -> Peers.REPLY, _ -> USED);
    }
  }

  record Buckets(Bucket tokens, Bucket nanoDollars) {
    static Buckets of(String tenant) {
      return new Buckets(
          bucket(TOKENS, Duration.ofDays(1)), bucket(DOLLARS * NANO, Duration.ofDays(30)));
    }

    private static Bucket bucket(long amount, Duration period) {
      return Bucket.builder()
          .addLimit(limit -> limit.capacity(amount).refillIntervally(amount, period))
          .withSynchronizationStrategy(SynchronizationStrategy.SYNCHRONIZED)
          .build();
    }
  }

  /** The peers, with the buckets in a map of some kind. */
  public abstract static class Theirs extends Tenants {
    private final Bulkhead slots = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, false);
    private final Map<String, long[]> nanosPerToken =
        Map.of(Peers.MODEL, new long[] {2_500, 10_000});

    abstract Buckets bucketsOf(String tenant);

    @Override
    String call(String tenant) {
      Buckets own = bucketsOf(tenant);
      long[] price = Objects.requireNonNull(nanosPerToken.get(Peers.MODEL));
      Reservation most = Peers.RESERVATION;
      long mostMoney = most.input() * price[0] + most.maxOutput() * price[1];
      if (!own.tokens.tryConsume(most.total()) || !own.nanoDollars.tryConsume(mostMoney)) {
        throw new IllegalStateException("The limits are meant to be ample");
      }
      try {
        return slots.executeSupplier(() -> Peers.REPLY);
      } finally {
        own.tokens.addTokens(most.total() - USED.total());
        own.nanoDollars.addTokens(mostMoney - USED.input() * price[0] - USED.output() * price[1]);
      }
    }
  }

  /** Buckets that are dropped a month after their last use. */
  public static class InCaffeine extends Theirs {
    private final LoadingCache<String, Buckets> buckets =
        Caffeine.newBuilder().expireAfterAccess(Duration.ofDays(31)).build(Buckets::of);

    @Override
    Buckets bucketsOf(String tenant) {
      return buckets.get(tenant);
    }
  }

  /** Buckets that are kept for ever. */
  public static class InMap extends Theirs {
    private final Map<String, Buckets> buckets = new ConcurrentHashMap<>();

    @Override
    Buckets bucketsOf(String tenant) {
      Buckets known = buckets.get(tenant);
      return known != null ? known : buckets.computeIfAbsent(tenant, Buckets::of);
    }
  }

  @Override
  public String title() {
    return "Limits for each tenant";
  }

  @Override
  public String description() {
    return """
    One call of a tenant picked at random, with a ready reservation: it takes a slot, holds its worst case of the
    tenant's daily tokens and monthly money, and settles both. The peers are a Resilience4j `Bulkhead` and two
    `SYNCHRONIZED` Bucket4j buckets for each tenant. In Caffeine they forget idle tenants, as we do; in a
    `ConcurrentHashMap` they never do.
    """;
  }

  @Override
  public int order() {
    return 16;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        row("100 tenants", "Any", 100).threads(1, 2),
        row("A million tenants, 100 of them calling", "Few", 1_000_000),
        row("A million tenants, all calling", "Any", 1_000_000));
  }

  private static Row row(String work, String who, int tenants) {
    return Row.of(work, "ours" + who)
        .param("tenants", tenants)
        .against("Bucket4j in Caffeine", "caffeine" + who, Target.timesFaster(1))
        .against("Bucket4j in a map", "map" + who);
  }

  @Benchmark
  public String oursAny(Ours side) {
    return side.callAsAnyOf(side.tenants);
  }

  @Benchmark
  public String oursFew(Ours side) {
    return side.callAsAnyOf(100);
  }

  @Benchmark
  public String caffeineAny(InCaffeine side) {
    return side.callAsAnyOf(side.tenants);
  }

  @Benchmark
  public String caffeineFew(InCaffeine side) {
    return side.callAsAnyOf(100);
  }

  @Benchmark
  public String mapAny(InMap side) {
    return side.callAsAnyOf(side.tenants);
  }

  @Benchmark
  public String mapFew(InMap side) {
    return side.callAsAnyOf(100);
  }
}
