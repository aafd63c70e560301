package dev.llmbulkhead.benchmarks.admission;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import com.knuddels.jtokkit.Encodings;
import com.knuddels.jtokkit.api.Encoding;
import com.knuddels.jtokkit.api.EncodingType;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.requests.Prose;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.usage.UsageStore;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The processor time of admitting and settling one call whose own work is empty. */
@State(Scope.Benchmark)
public class CallCost implements Comparison {
  private static final String REPLY = "reply";
  private static final int SLOTS = 1_000;
  private static final long REQUESTS_A_MINUTE = 10_000;
  private static final long TOKENS_A_MINUTE = 2_000_000;
  private static final long TOKENS_A_DAY = 1_000_000_000_000L;
  private static final int OUTPUT_CAP = 100;
  private static final Reservation RESERVATION = Reservation.of(900, OUTPUT_CAP);
  private static final CallOptions RESERVED = CallOptions.defaults().withReservation(RESERVATION);
  private static final TokenUsage USED = TokenUsage.of(200, 60);
  private static final LlmRequest REQUEST = request("Summarise this");
  private static final List<String> TENANTS =
      IntStream.range(0, 100).mapToObj(i -> "tenant-" + i).toList();

  /** Prompts, the same for us and the peers, and the tokenizer that the peers may use. */
  @State(Scope.Thread)
  public static class Prompts {
    private static final int TEXTS = 32;

    @Param("1")
    public int kilobytes;

    private final Encoding tokenizer =
        Encodings.newLazyEncodingRegistry().getEncoding(EncodingType.O200K_BASE);
    private List<String> texts = List.of();
    private int turn;

    @Setup
    public void write() {
      var random = new Random(1);
      texts = Stream.generate(() -> Prose.text(kilobytes << 10, random)).limit(TEXTS).toList();
    }

    String next() {
      return texts.get(turn++ & (TEXTS - 1));
    }
  }

  /** A bulkhead of each kind whose only slot is taken. */
  @State(Scope.Benchmark)
  public static class Full {
    final LlmBulkhead ours = LlmBulkhead.builder("gpt-4o", 1).build();
    final Bulkhead theirs = resilience4j(0);

    /** A permit that nobody keeps is released when it is collected. */
    final Permit held = ours.acquire(REQUEST).orElseThrow();
  }

  private final HurriedClock clock = new HurriedClock();
  private final LlmBulkhead plain = builder().build();
  private final LlmBulkhead limited =
      builder()
          .quota(
              Quota.settled().tokensPerMinute(TOKENS_A_MINUTE).requestsPerMinute(REQUESTS_A_MINUTE))
          .timeSource(clock)
          .build();
  private final LlmBulkhead perTenant =
      builder()
          .tenantQuota(Quota.settled().tokensPerDay(TOKENS_A_DAY))
          .usageStore(UsageStore.inMemory())
          .build();

  private final Bulkhead slots = resilience4j(SLOTS);
  private final Bucket requests = bucket(REQUESTS_A_MINUTE, Duration.ofMinutes(1));
  private final Bucket tokens = bucket(TOKENS_A_MINUTE, Duration.ofMinutes(1));
  private final LoadingCache<String, Bucket> tenantTokens =
      Caffeine.newBuilder()
          .expireAfterAccess(Duration.ofDays(1))
          .build(_ -> bucket(TOKENS_A_DAY, Duration.ofDays(1)));

  private static BulkheadBuilder builder() {
    return LlmBulkhead.builder("gpt-4o", SLOTS);
  }

  private static LlmRequest request(String prompt) {
    return LlmRequest.builder().user(prompt).maxTokens(OUTPUT_CAP).build();
  }

  private static Bulkhead resilience4j(int slots) {
    return Bulkhead.of("peer", BulkheadConfig.custom().maxConcurrentCalls(slots).build());
  }

  private Bucket bucket(long amount, Duration period) {
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(amount).refillGreedy(amount, period))
        .withCustomTimePrecision(clock)
        .withSynchronizationStrategy(SynchronizationStrategy.SYNCHRONIZED)
        .build();
  }

  @Override
  public String title() {
    return "The cost of one admission";
  }

  @Override
  public String description() {
    return """
    One call with empty work, admitted and settled. The peers are Resilience4j for slots, `SYNCHRONIZED` Bucket4j buckets
    for requests and tokens, and Caffeine for tenants' buckets. Both sides' clocks skip %d ms a call, so that the quota
    lasts. A whole call also counts a fresh English prompt, which we always estimate.
    """
        .formatted(HurriedClock.MILLIS_A_CALL);
  }

  @Override
  public int order() {
    return 90;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        whole(1, "characters ÷ 4", "theirsByLength"),
        whole(1, "JTokkit", "theirsByTokenizer"),
        whole(100, "characters ÷ 4", "theirsByLength"),
        whole(100, "JTokkit", "theirsByTokenizer"),
        new Row("Slot and quota, tokens given", "oursQuota", "theirsQuota"),
        new Row("The same on two threads", "oursQuota", "theirsQuota", 2, Map.of()),
        new Row("Slot and daily tokens of 100 tenants", "oursTenant", "theirsTenant"),
        new Row("Slot alone", "oursSlot", "theirsSlot"),
        new Row("Refusal, as a value", "oursRefusal", "theirsRefusal"));
  }

  private static Row whole(int kilobytes, String counter, String theirs) {
    String work = "Whole call, %d KB; peers use %s".formatted(kilobytes, counter);
    return new Row(work, "oursWhole", theirs, 1, Map.of("kilobytes", "" + kilobytes));
  }

  @Benchmark
  public String oursWhole(Prompts prompts) {
    clock.skip();
    return limited.run(request(prompts.next()), CallOptions.defaults(), _ -> REPLY, _ -> USED);
  }

  @Benchmark
  public String theirsByLength(Prompts prompts) {
    return underQuota(prompts.next().length() / 4 + OUTPUT_CAP);
  }

  @Benchmark
  public String theirsByTokenizer(Prompts prompts) {
    return underQuota(prompts.tokenizer.countTokensOrdinary(prompts.next()) + OUTPUT_CAP);
  }

  @Benchmark
  public String oursQuota() {
    clock.skip();
    return limited.run(REQUEST, RESERVED, _ -> REPLY, _ -> USED);
  }

  @Benchmark
  public String theirsQuota() {
    return underQuota(RESERVATION.total());
  }

  @Benchmark
  public String oursTenant() {
    return perTenant.run(REQUEST, RESERVED.withTenant(anyTenant()), _ -> REPLY, _ -> USED);
  }

  @Benchmark
  public String theirsTenant() {
    return guard(tenantTokens.get(anyTenant()), RESERVATION.total());
  }

  @Benchmark
  public String oursSlot() {
    return plain.run(REQUEST, _ -> REPLY);
  }

  @Benchmark
  public String theirsSlot() {
    return slots.executeSupplier(() -> REPLY);
  }

  @Benchmark
  public Object oursRefusal(Full full) {
    return full.ours.acquire(REQUEST);
  }

  @Benchmark
  public boolean theirsRefusal(Full full) {
    return full.theirs.tryAcquirePermission();
  }

  private static String anyTenant() {
    return TENANTS.get(ThreadLocalRandom.current().nextInt(TENANTS.size()));
  }

  private String underQuota(long reserved) {
    clock.skip();
    take(requests, 1);
    return guard(tokens, reserved);
  }

  private String guard(Bucket bucket, long reserved) {
    take(bucket, reserved);
    String reply = slots.executeSupplier(() -> REPLY);
    bucket.addTokens(Math.max(1, reserved - USED.total()));
    return reply;
  }

  private static void take(Bucket bucket, long amount) {
    if (!bucket.tryConsume(amount)) {
      throw new IllegalStateException("No call is meant to be refused");
    }
  }
}
