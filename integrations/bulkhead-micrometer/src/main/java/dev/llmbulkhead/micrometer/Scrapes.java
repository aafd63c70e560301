package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import io.micrometer.core.instrument.Clock;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/**
 * Gives all the meters of one scrape the same snapshot. A snapshot takes time for each class, so
 * one for each meter would be quadratic.
 *
 * <p>Micrometer does not say where a scrape begins. Here it is a thread that reads meters without a
 * break, each once. It ends when the thread reads one again, rests, or uses the bulkhead.
 */
final class Scrapes implements Consumer<BulkheadEvent> {
  private static final long LONGEST_REST_NANOS = TimeUnit.MILLISECONDS.toNanos(50);

  private static final class Scrape {
    final BulkheadStats stats;
    final Set<Object> readers = new HashSet<>();
    volatile long lastRead;

    Scrape(BulkheadStats stats) {
      this.stats = stats;
    }

    boolean hasRested(long now) {
      return now - lastRead > LONGEST_REST_NANOS;
    }
  }

  private final LlmBulkhead bulkhead;
  private final Clock clock;
  private final Map<Thread, Scrape> running = new ConcurrentHashMap<>();

  Scrapes(LlmBulkhead bulkhead, Clock clock) {
    this.bulkhead = bulkhead;
    this.clock = clock;
  }

  /** Returns the snapshot for a meter, which {@code reader} stands for. */
  BulkheadStats statsFor(Object reader) {
    long now = clock.monotonicTime();
    Scrape scrape = running.get(Thread.currentThread());
    if (scrape != null && !scrape.hasRested(now) && scrape.readers.add(reader)) {
      scrape.lastRead = now;
      return scrape.stats;
    }
    running.values().removeIf(other -> other.hasRested(now));
    var fresh = new Scrape(bulkhead.stats());
    fresh.readers.add(reader);
    fresh.lastRead = clock.monotonicTime();
    running.put(Thread.currentThread(), fresh);
    return fresh.stats;
  }

  @Override
  public void accept(BulkheadEvent event) {
    running.remove(Thread.currentThread());
  }
}
