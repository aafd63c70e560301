package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.benchmarks.harness.Target;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** How the fair queue's costs grow with its length. */
public class LongQueue implements Comparison {
  /** A fair queue that is kept at one length, behind a single slot. */
  public static class Backlog implements TimeSource {
    private final SplittableRandom random = new SplittableRandom(1);
    private final ArrayDeque<Runnable> completions = new ArrayDeque<>();
    private final List<CompletableFuture<Admission>> waiting = new ArrayList<>();
    private final CallOptions[] options;
    private final LlmBulkhead bulkhead;
    private Permit running;
    private int granted;

    Backlog(int waiters, int tenants) {
      bulkhead =
          LlmBulkhead.builder(Peers.MODEL, 1)
              .tokenBudget(Peers.BUDGET)
              .fairQueue(waiters + 1)
              .timeSource(this)
              .build();
      running = bulkhead.acquire(REQUEST).orElseThrow();
      CallOptions[] byTenant =
          IntStream.range(0, tenants)
              .mapToObj(i -> CallOptions.defaults().withTenant("tenant-" + i))
              .toArray(CallOptions[]::new);
      options = new CallOptions[waiters];
      for (int place = 0; place < waiters; place++) {
        options[place] =
            byTenant[place % tenants].withReservation(
                Reservation.of(random.nextInt(100, 5_000), 100));
        waiting.add(enqueue(place));
      }
    }

    private CompletableFuture<Admission> enqueue(int place) {
      CompletableFuture<Admission> admission = bulkhead.acquireAsync(REQUEST, options[place]);
      var _ =
          admission.thenAccept(
              verdict -> {
                running = verdict.orElseThrow();
                granted = place;
              });
      return admission;
    }

    void grant() {
      running.close();
      completions.remove().run();
      waiting.set(granted, enqueue(granted));
    }

    void cancel() {
      int place = random.nextInt(options.length);
      waiting.get(place).complete(running);
      completions.remove().run();
      waiting.set(place, enqueue(place));
    }

    @Override
    public long nanoTime() {
      return System.nanoTime();
    }

    @Override
    public Registration schedule(long delayNanos, Runnable task) {
      throw new UnsupportedOperationException("Nothing here has a timeout");
    }

    /** Completes futures on the benchmark's thread, so that no thread switch hides the queue. */
    @Override
    public void execute(Runnable task) {
      completions.add(task);
    }
  }

  /** 100 waiters. */
  @State(Scope.Thread)
  public static class Few extends Backlog {
    public Few() {
      super(100, 10);
    }
  }

  /** 100,000 waiters. */
  @State(Scope.Thread)
  public static class Many extends Backlog {
    public Many() {
      super(100_000, 10_000);
    }
  }

  @Override
  public String title() {
    return "A long fair queue";
  }

  @Override
  public String description() {
    return """
    One waiter is granted, or a random one is withdrawn, and a new one takes its place, all through `acquireAsync`
    on one thread. The queue of 100,000 waiters over 10,000 tenants is set beside one of 100 over 10.
    """;
  }

  @Override
  public int order() {
    return 21;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("Grant, 100,000 waiters", "grantAmongMany")
            .against("The same, 100 waiters", "grantAmongFew", Target.timeWithin(3)),
        Row.of("Cancel, 100,000 waiters", "cancelAmongMany")
            .against("The same, 100 waiters", "cancelAmongFew", Target.timeWithin(3)));
  }

  @Benchmark
  public void grantAmongMany(Many backlog) {
    backlog.grant();
  }

  @Benchmark
  public void grantAmongFew(Few backlog) {
    backlog.grant();
  }

  @Benchmark
  public void cancelAmongMany(Many backlog) {
    backlog.cancel();
  }

  @Benchmark
  public void cancelAmongFew(Few backlog) {
    backlog.cancel();
  }
}
