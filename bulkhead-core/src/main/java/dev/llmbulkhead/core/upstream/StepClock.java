package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.TimeSource;

/** The time of the engine's current step, in nanoseconds from its start. It is read when needed. */
public final class StepClock {
  private final TimeSource time;
  private final long origin;
  private long now;
  private boolean stale;

  public StepClock(TimeSource time) {
    this.time = time;
    this.origin = time.nanoTime();
  }

  /** Notes that time may have passed. */
  public void tick() {
    stale = true;
  }

  public long now() {
    if (stale) {
      now = Math.max(now, time.nanoTime() - origin);
      stale = false;
    }
    return now;
  }
}
