package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REPLY;
import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;
import static dev.llmbulkhead.benchmarks.admission.Peers.RESERVED;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.benchmarks.harness.Comparison;
import dev.llmbulkhead.benchmarks.harness.Row;
import dev.llmbulkhead.limits.ClassLimits;
import io.github.resilience4j.bulkhead.Bulkhead;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;

/** The forms whose work is not just a callback: stages, streams, deadlines and batches. */
@State(Scope.Benchmark)
public class LongWork implements Comparison {
  private static final int SLOTS = 64;

  @Param("10")
  public int size;

  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder(Peers.MODEL, SLOTS)
          .tokenBudget(Peers.BUDGET)
          .admissionClass("any", ClassLimits.none())
          .build();
  private final CallOptions deadline = RESERVED.withBorrowDeadline(Duration.ofMinutes(1));
  private final Bulkhead resilience4j = Peers.resilience4j(SLOTS, Duration.ofMinutes(1), true);

  @Override
  public String title() {
    return "Stages, streams, deadlines and batches";
  }

  @Override
  public String description() {
    return """
    Each row is one whole operation with empty work, under a budget. No peer does the same, so each is set beside
    the nearest thing written by hand, which counts slots alone. A stream reports its usage on its last element.
    """;
  }

  @Override
  public int order() {
    return 18;
  }

  @Override
  public List<Row> rows() {
    var rows = new ArrayList<Row>();
    rows.add(
        Row.of("`run` returning a stage", "stage")
            .against("Resilience4j `decorateCompletionStage`", "peerStage"));
    rows.add(
        Row.of("`run` with a borrowed-slot deadline", "deadline")
            .against("Resilience4j, and a virtual thread with a timed join", "peerDeadline"));
    for (int count : new int[] {10, 10_000}) {
      rows.add(
          Row.of("Stream of %,d elements".formatted(count), "stream")
              .param("size", count)
              .against("Resilience4j, released in `onClose`", "peerStream"));
    }
    for (int count : new int[] {10, 10_000}) {
      rows.add(
          Row.of("Batch of %,d items".formatted(count), "batch")
              .param("size", count)
              .against("Resilience4j, and a virtual thread executor", "peerBatch"));
    }
    return rows;
  }

  @Benchmark
  public String stage() {
    var reply = new CompletableFuture<String>();
    CompletableFuture<String> held = bulkhead.run(REQUEST, RESERVED, _ -> reply);
    reply.complete(REPLY);
    return held.join();
  }

  @Benchmark
  public String peerStage() {
    var reply = new CompletableFuture<String>();
    CompletionStage<String> held =
        Bulkhead.decorateCompletionStage(resilience4j, () -> reply).get();
    reply.complete(REPLY);
    return held.toCompletableFuture().join();
  }

  @Benchmark
  public String deadline() {
    return bulkhead.run(REQUEST, deadline, _ -> REPLY);
  }

  @Benchmark
  public boolean peerDeadline() throws Exception {
    return resilience4j.executeCallable(
        () -> Thread.startVirtualThread(() -> {}).join(Duration.ofMinutes(1)));
  }

  @Benchmark
  public long stream() {
    return bulkhead.<Integer, RuntimeException>stream(
            REQUEST, RESERVED, _ -> elements(), i -> i == size - 1 ? TokenUsage.of(900, 60) : null)
        .mapToLong(i -> i)
        .sum();
  }

  @Benchmark
  public long peerStream() {
    resilience4j.acquirePermission();
    try (Stream<Integer> held = elements().onClose(resilience4j::onComplete)) {
      return held.mapToLong(i -> i).sum();
    }
  }

  private Stream<Integer> elements() {
    return IntStream.range(0, size).boxed();
  }

  @Benchmark
  public List<String> batch() throws InterruptedException {
    return bulkhead
        .batch(Collections.nCopies(size, REQUEST), request -> request)
        .options(RESERVED)
        .run((_, _) -> REPLY);
  }

  @Benchmark
  public List<String> peerBatch() {
    var replies = new ArrayList<java.util.concurrent.Future<String>>();
    try (var executor = Executors.newVirtualThreadPerTaskExecutor()) {
      for (int i = 0; i < size; i++) {
        resilience4j.acquirePermission();
        replies.add(executor.submit(resilience4j::onComplete, REPLY));
      }
    }
    return replies.stream().map(java.util.concurrent.Future::resultNow).toList();
  }
}
