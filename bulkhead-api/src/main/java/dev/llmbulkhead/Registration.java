package dev.llmbulkhead;

/** A handle on a listener or a scheduled task. */
@FunctionalInterface
public interface Registration extends AutoCloseable {
  /** Removes the listener or cancels the task. Closing again does nothing. */
  @Override
  void close();
}
