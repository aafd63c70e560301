package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVED;

import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.FixedLimit;
import com.netflix.concurrency.limits.limiter.SimpleLimiter;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.LongAdder;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** A slot, a share of the token budget, and its settlement. */
@State(Scope.Benchmark)
public class Budget implements Comparison {
  private static final int THREADS = 10_000;
  private static final int CALLS_EACH = 100;
  private static final int PLATFORM_THREADS = 200;
  private static final int PLATFORM_CALLS_EACH = 20_000;
  private static final String PAIR = "Resilience4j + Bucket4j";
  private static final String LOCKED_PAIR = "The same, `SYNCHRONIZED`";

  private final LlmBulkhead bulkhead = builder().build();
  private final LlmBulkhead fair = builder().fairQueue(1_000).build();
  private final LlmBulkhead heard = builder().build();
  private final CallOptions tenant = RESERVED.withTenant("acme");
  private final Bulkhead slots = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, true);
  private final Bulkhead heardSlots = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, true);
  private final Bucket tokens = Peers.budgetBucket(SynchronizationStrategy.LOCK_FREE);
  private final Bucket lockedTokens = Peers.budgetBucket(SynchronizationStrategy.SYNCHRONIZED);
  private final Semaphore semaphore = new Semaphore(Peers.SLOTS);
  private final Limiter<String> limiter =
      SimpleLimiter.newBuilder().limit(FixedLimit.of(Peers.SLOTS)).build();
  private final LongAdder events = new LongAdder();

  // Not constants, so that the compiler cannot fold them.
  private long input = 870;
  private long output = 60;

  public Budget() {
    heard.subscribe(_ -> events.increment());
    heardSlots.getEventPublisher().onEvent(_ -> events.increment());
  }

  private static BulkheadBuilder builder() {
    return LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS).tokenBudget(Peers.BUDGET);
  }

  @Override
  public String title() {
    return "Slot, budget and settlement";
  }

  @Override
  public String description() {
    return """
    One admitted call with an empty callback and a ready reservation: it takes a slot and 1,000 tokens, reports its
    usage and gives everything back. The pair of peers is a Resilience4j `Bulkhead` around a Bucket4j `tryConsume`
    and `addTokens`, with Bucket4j's default lock-free bucket and with its `SYNCHRONIZED` one. `Semaphore` and
    concurrency-limits count slots alone, and are here for scale. The 200 platform threads start together and
    make 20,000 calls each; their time is the whole run's, divided by the calls.
    """;
  }

  @Override
  public int order() {
    return 10;
  }

  @Override
  public List<Row> rows() {
    Target twiceAsFast = Target.timesFaster(2);
    Target noSlower = Target.timesFaster(1);
    return List.of(
        Row.of("`run`", "run")
            .threads(1, 2)
            .against(PAIR, "pair", twiceAsFast)
            .against(LOCKED_PAIR, "lockedPair", twiceAsFast)
            .against("concurrency-limits", "concurrencyLimits")
            .against("`Semaphore`", "semaphore"),
        Row.of("`run`, 200 platform threads", "runOnPlatformThreads")
            .against(PAIR, "pairOnPlatformThreads", noSlower)
            .against(LOCKED_PAIR, "lockedPairOnPlatformThreads", noSlower),
        Row.of("`run`, 10,000 virtual threads", "runOnVirtualThreads")
            .against(PAIR, "pairOnVirtualThreads"),
        Row.of("`acquire`", "acquire").threads(1, 2).against(PAIR, "pair"),
        Row.of("`acquireAsync`", "acquireAsync").against(PAIR, "pair"),
        Row.of("`run` with a fair queue and a tenant", "runFair").against(PAIR, "pair"),
        Row.of("`run` with a listener", "runHeard")
            .against(PAIR + ", with a listener", "pairHeard"));
  }

  private String call(Call call) {
    call.reportUsage(TokenUsage.of(input, output));
    return REPLY;
  }

  @Benchmark
  public String run() {
    return bulkhead.run(REQUEST, RESERVED, this::call);
  }

  @Benchmark
  public String runFair() {
    return fair.run(REQUEST, tenant, this::call);
  }

  @Benchmark
  public String runHeard() {
    return heard.run(REQUEST, RESERVED, this::call);
  }

  @Benchmark
  public long acquire() {
    return bulkhead.acquire(REQUEST, RESERVED).orElseThrow().release(TokenUsage.of(input, output));
  }

  @Benchmark
  public long acquireAsync() {
    return bulkhead
        .acquireAsync(REQUEST, RESERVED)
        .join()
        .orElseThrow()
        .release(TokenUsage.of(input, output));
  }

  @Benchmark
  public String pair() {
    return Peers.guard(slots, tokens);
  }

  @Benchmark
  public String lockedPair() {
    return Peers.guard(slots, lockedTokens);
  }

  @Benchmark
  public String pairHeard() {
    return Peers.guard(heardSlots, tokens);
  }

  @Benchmark
  public String semaphore() throws InterruptedException {
    semaphore.acquire();
    try {
      return REPLY;
    } finally {
      semaphore.release();
    }
  }

  @Benchmark
  public String concurrencyLimits() {
    limiter.acquire(REPLY).orElseThrow().onSuccess();
    return REPLY;
  }

  @Benchmark
  @OperationsPerInvocation(THREADS * CALLS_EACH)
  public void runOnVirtualThreads() throws InterruptedException {
    Peers.onVirtualThreads(
        THREADS,
        () -> {
          for (int i = 0; i < CALLS_EACH; i++) {
            run();
          }
        });
  }

  @Benchmark
  @OperationsPerInvocation(THREADS * CALLS_EACH)
  public void pairOnVirtualThreads() throws InterruptedException {
    Peers.onVirtualThreads(
        THREADS,
        () -> {
          for (int i = 0; i < CALLS_EACH; i++) {
            pair();
          }
        });
  }

  @Benchmark
  @OperationsPerInvocation(PLATFORM_THREADS * PLATFORM_CALLS_EACH)
  public void runOnPlatformThreads() throws InterruptedException {
    crowd(this::run);
  }

  @Benchmark
  @OperationsPerInvocation(PLATFORM_THREADS * PLATFORM_CALLS_EACH)
  public void pairOnPlatformThreads() throws InterruptedException {
    crowd(this::pair);
  }

  @Benchmark
  @OperationsPerInvocation(PLATFORM_THREADS * PLATFORM_CALLS_EACH)
  public void lockedPairOnPlatformThreads() throws InterruptedException {
    crowd(this::lockedPair);
  }

  /** JMH's own threads will not do: it averages their times, so a few starved ones decide. */
  private static void crowd(Runnable call) throws InterruptedException {
    Peers.onPlatformThreads(
        PLATFORM_THREADS,
        () -> {
          for (int i = 0; i < PLATFORM_CALLS_EACH; i++) {
            call.run();
          }
        });
  }
}
