package dev.llmbulkhead.benchmarks.admission;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.request.LlmRequest;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.local.SynchronizationStrategy;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import java.time.Duration;
import java.util.concurrent.Phaser;
import java.util.concurrent.atomic.AtomicReference;

/** The call that every admission benchmark makes, and the peers as their own docs set them up. */
final class Peers {
  static final String MODEL = "gpt-4o";
  static final String REPLY = "reply";
  static final int SLOTS = 20_000;
  static final long BUDGET = 100_000_000;
  static final LlmRequest REQUEST =
      LlmRequest.builder().user("Summarise this").maxTokens(100).build();
  static final Reservation RESERVATION = Reservation.of(900, 100);
  static final CallOptions RESERVED = CallOptions.defaults().withReservation(RESERVATION);

  private Peers() {}

  static Bulkhead resilience4j(int slots, Duration wait, boolean stackTraces) {
    return Bulkhead.of(
        "peer",
        BulkheadConfig.custom()
            .maxConcurrentCalls(slots)
            .maxWaitDuration(wait)
            .writableStackTraceEnabled(stackTraces)
            .build());
  }

  /** A bucket that stands for tokens in flight: calls put back what they took, not the clock. */
  static Bucket budgetBucket(SynchronizationStrategy strategy) {
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(BUDGET).refillGreedy(1, Duration.ofDays(1)))
        .withSynchronizationStrategy(strategy)
        .build();
  }

  /** Takes a slot and tokens around a call, and gives both back. */
  static String guard(Bulkhead slots, Bucket tokens) {
    return slots.executeSupplier(
        () -> {
          if (!tokens.tryConsume(RESERVATION.total())) {
            throw new IllegalStateException("The budget is meant to be ample");
          }
          try {
            return REPLY;
          } finally {
            tokens.addTokens(RESERVATION.total());
          }
        });
  }

  /** Runs {@code task} on this many virtual threads, and waits for them. */
  static void onVirtualThreads(int threads, Runnable task) throws InterruptedException {
    onThreads(Thread.ofVirtual(), threads, task);
  }

  /** Runs {@code task} on this many platform threads, let go together, and waits for them. */
  static void onPlatformThreads(int threads, Runnable task) throws InterruptedException {
    var start = new Phaser(threads);
    onThreads(
        Thread.ofPlatform(),
        threads,
        () -> {
          start.arriveAndAwaitAdvance();
          task.run();
        });
  }

  private static void onThreads(Thread.Builder builder, int threads, Runnable task)
      throws InterruptedException {
    var failure = new AtomicReference<Throwable>();
    var all = new Thread[threads];
    builder.uncaughtExceptionHandler((_, thrown) -> failure.set(thrown));
    for (int i = 0; i < threads; i++) {
      all[i] = builder.start(task);
    }
    for (Thread thread : all) {
      thread.join();
    }
    if (failure.get() != null) {
      throw new IllegalStateException("A benchmark thread failed", failure.get());
    }
  }
}
