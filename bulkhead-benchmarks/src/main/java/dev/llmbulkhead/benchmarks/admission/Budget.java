package dev.llmbulkhead.benchmarks.admission;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.request.LlmRequest;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.Phaser;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** A slot, a share of the token budget and its settlement, as more threads contend for them. */
@State(Scope.Benchmark)
public class Budget implements Comparison {
  private static final String REPLY = "reply";
  private static final int SLOTS = 1_000;
  private static final long BUDGET = 100_000_000;
  private static final int CROWD = 200;
  private static final int CALLS_EACH = 20_000;
  private static final Reservation RESERVATION = Reservation.of(900, 100);
  private static final CallOptions RESERVED = CallOptions.defaults().withReservation(RESERVATION);
  private static final TokenUsage USED = TokenUsage.of(870, 60);
  private static final LlmRequest REQUEST =
      LlmRequest.builder().user("Summarise this").maxTokens(100).build();

  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder("gpt-4o", SLOTS).tokenBudget(BUDGET).build();
  private final Bulkhead slots =
      Bulkhead.of("peer", BulkheadConfig.custom().maxConcurrentCalls(SLOTS).build());
  private final Bucket lockFreeTokens = budget(SynchronizationStrategy.LOCK_FREE);
  private final Bucket lockedTokens = budget(SynchronizationStrategy.SYNCHRONIZED);

  /** A bucket that stands for tokens in flight: calls put back what they took, not the clock. */
  private static Bucket budget(SynchronizationStrategy strategy) {
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(BUDGET).refillGreedy(1, Duration.ofDays(1)))
        .withSynchronizationStrategy(strategy)
        .build();
  }

  @Override
  public String title() {
    return "A budget under contention";
  }

  @Override
  public String description() {
    return """
    One call with empty work takes a slot and 1,000 tokens of a budget, and settles. The peers are Resilience4j and either
    kind of Bucket4j bucket. The %d platform threads start together; their time is the whole run's, divided by the calls.
    """
        .formatted(CROWD);
  }

  @Override
  public int order() {
    return 91;
  }

  @Override
  public List<Row> rows() {
    return Stream.concat(against("lock-free", "lockFree"), against("`SYNCHRONIZED`", "locked"))
        .toList();
  }

  private static Stream<Row> against(String bucket, String theirs) {
    return Stream.of(
        new Row("One thread; " + bucket, "ours", theirs),
        new Row("Two threads; " + bucket, "ours", theirs, 2, Map.of()),
        new Row(CROWD + " threads; " + bucket, "oursInCrowd", theirs + "InCrowd"));
  }

  @Benchmark
  public String ours() {
    return bulkhead.run(REQUEST, RESERVED, _ -> REPLY, _ -> USED);
  }

  @Benchmark
  public String lockFree() {
    return guard(lockFreeTokens);
  }

  @Benchmark
  public String locked() {
    return guard(lockedTokens);
  }

  @Benchmark
  @OperationsPerInvocation(CROWD * CALLS_EACH)
  public void oursInCrowd() throws InterruptedException, ExecutionException {
    inCrowd(this::ours);
  }

  @Benchmark
  @OperationsPerInvocation(CROWD * CALLS_EACH)
  public void lockFreeInCrowd() throws InterruptedException, ExecutionException {
    inCrowd(this::lockFree);
  }

  @Benchmark
  @OperationsPerInvocation(CROWD * CALLS_EACH)
  public void lockedInCrowd() throws InterruptedException, ExecutionException {
    inCrowd(this::locked);
  }

  private String guard(Bucket tokens) {
    if (!tokens.tryConsume(RESERVATION.total())) {
      throw new IllegalStateException("No call is meant to be refused");
    }
    try {
      return slots.executeSupplier(() -> REPLY);
    } finally {
      tokens.addTokens(RESERVATION.total());
    }
  }

  /** JMH's own threads will not do: it averages their times, so a few starved ones decide. */
  private static void inCrowd(Runnable call) throws InterruptedException, ExecutionException {
    var start = new Phaser(CROWD);
    Callable<Object> caller =
        Executors.callable(
            () -> {
              start.arriveAndAwaitAdvance();
              for (int i = 0; i < CALLS_EACH; i++) {
                call.run();
              }
            });
    try (var threads = Executors.newThreadPerTaskExecutor(Thread.ofPlatform().factory())) {
      for (Future<Object> done : threads.invokeAll(Collections.nCopies(CROWD, caller))) {
        done.get();
      }
    }
  }
}
