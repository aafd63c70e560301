package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVED;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** Passing slots on among many waiting threads. */
@State(Scope.Benchmark)
public class HandOff implements Comparison {
  private static final int THREADS = 10_000;
  private static final int CALLS_EACH = 20;
  private static final int SLOTS = 16;

  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder(Peers.MODEL, SLOTS).maxQueue(THREADS).build();
  private final LlmBulkhead fair =
      LlmBulkhead.builder(Peers.MODEL, SLOTS).fairQueue(THREADS).build();
  private final Semaphore semaphore = new Semaphore(SLOTS, true);
  private final CallOptions[] tenants =
      IntStream.range(0, 100)
          .mapToObj(i -> RESERVED.withTenant("tenant-" + i))
          .toArray(CallOptions[]::new);

  @Override
  public String title() {
    return "Hand-off";
  }

  @Override
  public String description() {
    return """
    10,000 virtual threads each make 20 empty calls through 16 slots. The slots are held until all the threads are
    waiting, so every call is handed its slot by the one before. The time is for each call, and includes a
    twentieth of starting a thread.
    """;
  }

  @Override
  public int order() {
    return 15;
  }

  @Override
  public List<Row> rows() {
    return List.of(
        Row.of("Default queue", "queue").against("Fair `Semaphore`", "semaphore"),
        Row.of("Fair queue, 100 tenants", "fairQueue").against("Fair `Semaphore`", "semaphore"));
  }

  @Benchmark
  @OperationsPerInvocation(THREADS * CALLS_EACH)
  public void queue() throws InterruptedException {
    through(bulkhead, () -> bulkhead.run(REQUEST, _ -> REPLY));
  }

  @Benchmark
  @OperationsPerInvocation(THREADS * CALLS_EACH)
  public void fairQueue() throws InterruptedException {
    through(
        fair,
        () ->
            fair.run(
                REQUEST,
                tenants[(int) (Thread.currentThread().threadId() % tenants.length)],
                _ -> REPLY));
  }

  @Benchmark
  @OperationsPerInvocation(THREADS * CALLS_EACH)
  public void semaphore() throws InterruptedException {
    semaphore.acquire(SLOTS);
    race(
        () -> semaphore.release(SLOTS),
        () -> {
          semaphore.acquireUninterruptibly();
          semaphore.release();
        });
  }

  private static void through(LlmBulkhead gate, Runnable call) throws InterruptedException {
    List<Permit> held =
        Stream.generate(() -> gate.acquire(REQUEST, RESERVED).orElseThrow()).limit(SLOTS).toList();
    race(() -> held.forEach(Permit::close), call);
  }

  /** The last thread to start opens the gate. */
  private static void race(Runnable open, Runnable call) throws InterruptedException {
    var started = new AtomicInteger();
    Peers.onVirtualThreads(
        THREADS,
        () -> {
          if (started.incrementAndGet() == THREADS) {
            open.run();
          }
          for (int i = 0; i < CALLS_EACH; i++) {
            call.run();
          }
        });
  }
}
