package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadFullException;
import java.time.Duration;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** Turning a call away, which is what a bulkhead does most when it matters. */
@State(Scope.Benchmark)
public class Refusal implements Comparison {
  private final LlmBulkhead bulkhead = LlmBulkhead.builder(Peers.MODEL, 1).build();
  private final Bulkhead traced = Peers.resilience4j(1, Duration.ZERO, true);
  private final Bulkhead untraced = Peers.resilience4j(1, Duration.ZERO, false);

  @SuppressWarnings("unused") // A permit that nobody keeps is released when it is collected.
  private final Permit held = bulkhead.acquire(REQUEST).orElseThrow();

  public Refusal() {
    traced.acquirePermission();
    untraced.acquirePermission();
  }

  @Override
  public String title() {
    return "Refusal";
  }

  @Override
  public String description() {
    return """
    One call to a bulkhead whose only slot is taken. Our refusal carries the capacity figures; Resilience4j's
    exception carries a message, and its `tryAcquirePermission` returns a bare boolean.
    """;
  }

  @Override
  public int order() {
    return 14;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("By exception", "run")
            .threads(1, 2)
            .against("Resilience4j", "traced")
            .against("Resilience4j, no stack trace", "untraced"),
        Row.of("As a value", "acquire").against("Resilience4j", "tryAcquire"));
  }

  @Benchmark
  public Object run() {
    try {
      return bulkhead.run(REQUEST, _ -> REPLY);
    } catch (BulkheadRejectedException e) {
      return e;
    }
  }

  @Benchmark
  public Object acquire() {
    return bulkhead.acquire(REQUEST);
  }

  @Benchmark
  public Object traced() {
    return refusedBy(traced);
  }

  @Benchmark
  public Object untraced() {
    return refusedBy(untraced);
  }

  @Benchmark
  public boolean tryAcquire() {
    return untraced.tryAcquirePermission();
  }

  private static Object refusedBy(Bulkhead peer) {
    try {
      return peer.executeSupplier(() -> REPLY);
    } catch (BulkheadFullException e) {
      return e;
    }
  }
}
