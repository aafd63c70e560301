package dev.llmbulkhead.core;

import java.util.concurrent.locks.LockSupport;

/** A flag that wakes the thread which made it. Running it raises it. */
final class Signal implements Runnable {
  private final Thread owner = Thread.currentThread();
  private volatile boolean raised;

  @Override
  public void run() {
    raised = true;
    LockSupport.unpark(owner);
  }

  boolean isRaised() {
    return raised;
  }
}
