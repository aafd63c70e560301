package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.TimeSource;
import java.time.Duration;

/** Times one call for the listeners: deciding, then queued, then running. */
public final class Stopwatch {
  private final TimeSource time;
  private final long arrived;
  private volatile long decided;
  private volatile long lapStart;

  public Stopwatch(TimeSource time) {
    this.time = time;
    arrived = time.nanoTime();
    decided = arrived;
    lapStart = arrived;
  }

  /** Notes that the call was admitted, refused or queued. */
  void decided() {
    decided = time.nanoTime();
    lapStart = decided;
  }

  Duration deciding() {
    return Duration.ofNanos(decided - arrived);
  }

  /** Returns the time since the decision or the last lap. */
  Duration lap() {
    long start = lapStart;
    lapStart = time.nanoTime();
    return Duration.ofNanos(lapStart - start);
  }
}
