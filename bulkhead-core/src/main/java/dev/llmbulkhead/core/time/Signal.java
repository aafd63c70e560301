package dev.llmbulkhead.core.time;

import java.util.concurrent.locks.LockSupport;

/** A flag that wakes the thread which made it. Running it raises it. */
public final class Signal implements Runnable {
  private final Thread owner = Thread.currentThread();
  private volatile boolean raised;

  @Override
  public void run() {
    raised = true;
    LockSupport.unpark(owner);
  }

  public boolean isRaised() {
    return raised;
  }
}
