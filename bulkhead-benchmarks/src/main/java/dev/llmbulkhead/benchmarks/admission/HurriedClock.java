package dev.llmbulkhead.benchmarks.admission;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import io.github.bucket4j.TimeMeter;
import java.util.concurrent.atomic.AtomicLong;

/**
 * A clock that skips ahead before each call, so that a quota of a real size lasts at a benchmark's
 * speed. It adds the skips to each library's default clock, so that each still pays for its reads.
 */
final class HurriedClock implements TimeSource, TimeMeter {
  static final int MILLIS_A_CALL = 60;

  private final AtomicLong skipped = new AtomicLong();

  void skip() {
    skipped.addAndGet(MILLISECONDS.toNanos(MILLIS_A_CALL));
  }

  @Override
  public long nanoTime() {
    return System.nanoTime() + skipped.get();
  }

  @Override
  public Registration schedule(long delayNanos, Runnable task) {
    throw new IllegalStateException("No call is meant to wait");
  }

  @Override
  public long currentTimeNanos() {
    return TimeMeter.SYSTEM_MILLISECONDS.currentTimeNanos() + skipped.get();
  }

  @Override
  public boolean isWallClockBased() {
    return false;
  }
}
