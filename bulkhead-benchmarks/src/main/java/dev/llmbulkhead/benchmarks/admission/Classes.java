package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;

import com.netflix.concurrency.limits.Limiter;
import com.netflix.concurrency.limits.limit.FixedLimit;
import com.netflix.concurrency.limits.limiter.AbstractPartitionedLimiter;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.limits.ClassLimits;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Slots divided between admission classes. */
@State(Scope.Benchmark)
@SuppressWarnings("NullAway.Init") // JMH runs the set-up first.
public class Classes implements Comparison {
  @Param({"2", "64"})
  public int classes;

  private String[] names;
  private CallOptions[] options;
  private LlmBulkhead bulkhead;
  private Limiter<String> limiter;

  /** Each thread's way through the classes. */
  @State(Scope.Thread)
  public static class Turn {
    private int calls;

    int next(int classes) {
      return calls++ & (classes - 1);
    }
  }

  private static final class Partitioned
      extends AbstractPartitionedLimiter.Builder<Partitioned, String> {
    @Override
    protected Partitioned self() {
      return this;
    }
  }

  @Override
  public String title() {
    return "Admission classes";
  }

  @Override
  public String description() {
    return """
    One admitted call, in each class by turns. Half of the slots are the classes' floors. The peer is
    concurrency-limits' partitioned limiter with a fixed limit and the same shares.
    """;
  }

  @Override
  public int order() {
    return 13;
  }

  @Override
  public List<Row> rows() {
    return Stream.of(2, 64)
        .map(
            count ->
                Row.of(count + " classes", "run")
                    .param("classes", count)
                    .threads(1, 2)
                    .against("concurrency-limits", "concurrencyLimits"))
        .toList();
  }

  @Setup
  public void divide() {
    names = IntStream.range(0, classes).mapToObj(i -> "class-" + i).toArray(String[]::new);
    options = Stream.of(names).map(CallOptions.defaults()::withClass).toArray(CallOptions[]::new);
    BulkheadBuilder ours = LlmBulkhead.builder(Peers.MODEL, Peers.SLOTS);
    Partitioned theirs =
        new Partitioned().limit(FixedLimit.of(Peers.SLOTS)).partitionResolver(name -> name);
    for (String name : names) {
      ours.admissionClass(name, ClassLimits.none().withSlotFloor(Peers.SLOTS / 2 / classes));
      theirs.partition(name, 0.5 / classes);
    }
    bulkhead = ours.build();
    limiter = theirs.build();
  }

  @Benchmark
  public String run(Turn turn) {
    return bulkhead.run(REQUEST, options[turn.next(classes)], _ -> REPLY);
  }

  @Benchmark
  public String concurrencyLimits(Turn turn) {
    limiter.acquire(names[turn.next(classes)]).orElseThrow().onSuccess();
    return REPLY;
  }
}
