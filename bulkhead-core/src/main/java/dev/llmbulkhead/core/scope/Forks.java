package dev.llmbulkhead.core.scope;

/**
 * Virtual threads that never outlive their owner. Every fork runs its task, so a permit handed to
 * one is never stranded. On Java 25 and later they inherit the owner's scoped values.
 */
public interface Forks extends AutoCloseable {
  /** The name of every fork's thread. */
  String THREAD_NAME = "llm-bulkhead-call";

  /** Opens a scope that this thread owns. */
  static Forks open() {
    return ScopeApi.OF_THIS_JVM.isPresent() ? ScopedForks.open() : new PlainForks();
  }

  /** Starts {@code task}. What it throws goes to its thread's handler, and stops no other task. */
  void fork(Runnable task);

  /**
   * Waits for every task. It may be called once.
   *
   * @return false if this thread was interrupted first; its flag stays set
   */
  boolean join();

  /** Interrupts the tasks that are still running, and waits for them whatever happens. */
  @Override
  void close();
}
