package dev.llmbulkhead.core;

import dev.llmbulkhead.TimeSource;
import java.time.Duration;

/** Times one admission for the listeners: first deciding, then queued. */
final class Stopwatch {
  private final TimeSource time;
  private final long arrived;
  private long decided;

  Stopwatch(TimeSource time) {
    this.time = time;
    arrived = time.nanoTime();
    decided = arrived;
  }

  /** Notes that the call was admitted, refused or queued. */
  void decided() {
    decided = time.nanoTime();
  }

  Duration deciding() {
    return Duration.ofNanos(decided - arrived);
  }

  Duration sinceDecided() {
    return Duration.ofNanos(time.nanoTime() - decided);
  }
}
