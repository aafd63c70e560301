package dev.llmbulkhead.benchmarks.admission;

import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import java.util.List;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** How the fair queue's costs grow with its length. */
@State(Scope.Benchmark)
public class LongQueue implements Comparison {
  private static final int OPERATIONS = 5_000;

  /** A backlog whose waiters are woken as users' are, or with the wake-up left out. */
  @State(Scope.Benchmark)
  @SuppressWarnings("NullAway.Init") // JMH runs the set-up first.
  public static class Few {
    @Param("true")
    public boolean wakeUps;

    Backlog backlog;

    @Setup
    public void fill() {
      backlog = new Backlog(waiters(), waiters() / 10, wakeUps);
    }

    int waiters() {
      return 100;
    }
  }

  /** The same, a thousand times as long. */
  @State(Scope.Benchmark)
  public static class Many extends Few {
    @Override
    int waiters() {
      return 100_000;
    }
  }

  @Override
  public String title() {
    return "A long fair queue";
  }

  @Override
  public String description() {
    return """
    One waiter is granted, or a random one is cancelled, and a new one takes its place, all through `acquireAsync`.
    A queue of 100,000 waiters over 10,000 tenants is set beside one of 100 over 10. The first two rows are what a
    caller pays. The last two leave out the virtual thread on which each future completes, so that only the queue
    is left; there the long queue loses more, because its waiters do not fit the processor's caches.
    """;
  }

  @Override
  public int order() {
    return 21;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        row("Grant", "grant", true),
        row("Cancel", "cancel", true),
        row("Grant, no wake-up", "grant", false),
        row("Cancel, no wake-up", "cancel", false));
  }

  private static Row row(String work, String method, boolean wakeUps) {
    return Row.of(work + ", 100,000 waiters", method + "AmongMany")
        .param("wakeUps", wakeUps)
        .against("The same, 100 waiters", method + "AmongFew");
  }

  @Benchmark
  @OperationsPerInvocation(OPERATIONS)
  public void grantAmongMany(Many queue) {
    queue.backlog.grant(OPERATIONS);
  }

  @Benchmark
  @OperationsPerInvocation(OPERATIONS)
  public void grantAmongFew(Few queue) {
    queue.backlog.grant(OPERATIONS);
  }

  @Benchmark
  @OperationsPerInvocation(OPERATIONS)
  public void cancelAmongMany(Many queue) {
    queue.backlog.cancel(OPERATIONS);
  }

  @Benchmark
  @OperationsPerInvocation(OPERATIONS)
  public void cancelAmongFew(Few queue) {
    queue.backlog.cancel(OPERATIONS);
  }
}
