package dev.llmbulkhead.core.scope;

/**
 * Stands in for the core's class of this name, because Lincheck cannot schedule virtual threads. A
 * fork runs at once on its owner, who would only have waited for it.
 */
final class ScopedForks implements Forks {
  static Forks open() {
    return new ScopedForks();
  }

  @Override
  public void fork(Runnable task) {
    task.run();
    // An interrupt for the fork ends with its thread.
    Thread.interrupted();
  }

  @Override
  public boolean join() {
    return true;
  }

  @Override
  public void close() {}
}
