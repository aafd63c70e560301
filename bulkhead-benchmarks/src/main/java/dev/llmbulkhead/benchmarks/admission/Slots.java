package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;

import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.FixedLimit;
import com.netflix.concurrency.limits.limiter.SimpleLimiter;
import dev.failsafe.Failsafe;
import dev.failsafe.FailsafeExecutor;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.time.Duration;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** A slot and nothing else, which is all that the peers count. */
@State(Scope.Benchmark)
public class Slots implements Comparison {
  private final LlmBulkhead bulkhead = LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS).build();
  private final Bulkhead resilience4j = Peers.resilience4j(Peers.SLOTS, Duration.ZERO, true);
  private final FailsafeExecutor<String> failsafe =
      Failsafe.with(List.of(dev.failsafe.Bulkhead.<String>of(Peers.SLOTS)));
  private final Limiter<String> limiter =
      SimpleLimiter.newBuilder().limit(FixedLimit.of(Peers.SLOTS)).build();

  @Override
  public String title() {
    return "Slots only";
  }

  @Override
  public String description() {
    return """
    One admitted call with an empty callback, with no budget. The peers are Resilience4j's `executeSupplier`, a
    Failsafe executor with a `Bulkhead`, and concurrency-limits' `SimpleLimiter` with a fixed limit. `run` also notes the
    call in a thread-local, so that a client adapter inside the callback is not admitted twice.
    """;
  }

  @Override
  public int order() {
    return 12;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("`run`", "run")
            .threads(1, 2)
            .against("Resilience4j", "resilience4j")
            .against("Failsafe", "failsafe")
            .against("concurrency-limits", "concurrencyLimits"),
        Row.of("`acquire`", "acquire").against("Resilience4j", "resilience4j"));
  }

  @Benchmark
  public String run() {
    return bulkhead.run(REQUEST, _ -> REPLY);
  }

  @Benchmark
  public String acquire() {
    try (Permit _ = bulkhead.acquire(REQUEST).orElseThrow()) {
      return REPLY;
    }
  }

  @Benchmark
  public String resilience4j() {
    return resilience4j.executeSupplier(() -> REPLY);
  }

  @Benchmark
  public String failsafe() {
    return failsafe.get(() -> REPLY);
  }

  @Benchmark
  public String concurrencyLimits() {
    limiter.acquire(REPLY).orElseThrow().onSuccess();
    return REPLY;
  }
}
