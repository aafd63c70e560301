package dev.llmbulkhead.core.scope;

/** Virtual threads that inherit their owner's scoped values and never outlive it. */
public interface Forks extends AutoCloseable {
  /**
   * Throws unless forking is possible in this JVM.
   *
   * @param feature what the user asked for, for the message
   */
  static void require(String feature) {
    if (!Availability.AVAILABLE) {
      throw new UnsupportedOperationException(
          feature
              + " needs StructuredTaskScope, a preview API of Java 25: run on Java 25 with"
              + " --enable-preview. This is Java "
              + Runtime.version().feature()
              + (Runtime.version().feature() == 25 ? " without that flag." : "."));
    }
  }

  /** Opens a scope that this thread owns, once {@link #require} has passed. */
  static Forks open() {
    return ScopedForks.open();
  }

  /** Starts {@code task}, which must catch what it throws. */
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
