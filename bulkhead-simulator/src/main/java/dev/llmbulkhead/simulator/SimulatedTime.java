package dev.llmbulkhead.simulator;

import dev.llmbulkhead.test.ManualTime;

/** A manual clock that starts no thread, so that a simulation always takes the same course. */
public final class SimulatedTime extends ManualTime {
  /** Creates a clock at zero. */
  public SimulatedTime() {}

  /** Only queues {@code action}, for the next {@link #runDue} or {@link #advance}. */
  @Override
  public void execute(Runnable action) {
    var _ = schedule(0, action);
  }
}
