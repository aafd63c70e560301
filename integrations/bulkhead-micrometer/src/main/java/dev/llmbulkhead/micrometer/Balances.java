package dev.llmbulkhead.micrometer;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.llmbulkhead.usage.Balance;
import io.micrometer.core.instrument.Clock;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;

/**
 * Reads balances for scrapes, at most once a second. The store may be slow or lost, and that must
 * not hold up the application's other meters, so it is asked on a thread of its own.
 */
final class Balances {
  private static final long FRESH_NANOS = SECONDS.toNanos(1);
  private static final long PATIENCE_MILLIS = 250;

  private final Clock clock;
  private final Supplier<List<Balance>> store;
  private final ReentrantLock lock = new ReentrantLock();
  private CompletableFuture<List<Balance>> reading = CompletableFuture.completedFuture(List.of());
  private List<Balance> latest = List.of();
  private long staleAt;

  Balances(Clock clock, Supplier<List<Balance>> store) {
    this.clock = clock;
    this.store = store;
    this.staleAt = clock.monotonicTime();
  }

  /** Returns the store's latest answer, or nothing if that was a failure. */
  List<Balance> recent() {
    lock.lock();
    try {
      latest = reading.getNow(latest);
      if (reading.isDone() && clock.monotonicTime() - staleAt >= 0) {
        staleAt = clock.monotonicTime() + FRESH_NANOS;
        reading =
            CompletableFuture.supplyAsync(store, Thread::startVirtualThread)
                .exceptionally(lost -> List.of());
        latest = reading.copy().completeOnTimeout(latest, PATIENCE_MILLIS, MILLISECONDS).join();
      }
      return latest;
    } finally {
      lock.unlock();
    }
  }
}
