package dev.llmbulkhead.core.scope;

import java.util.concurrent.StructuredTaskScope;

/**
 * Only the owner cancels this scope, and only as it closes it. So a fork always runs its task, and
 * a permit handed to one is never stranded.
 */
final class ScopedForks implements Forks, StructuredTaskScope.Joiner<Object, Boolean> {
  private static final java.util.concurrent.ThreadFactory THREADS =
      Thread.ofVirtual().name("llm-bulkhead-call").factory();

  private final StructuredTaskScope<Object, Boolean> scope;
  private boolean joined;
  private boolean closing;

  private ScopedForks() {
    scope =
        StructuredTaskScope.open(
            this, config -> config.withName("llm-bulkhead").withThreadFactory(THREADS));
  }

  static Forks open() {
    return new ScopedForks();
  }

  @Override
  public void fork(Runnable task) {
    scope.fork(task);
  }

  @Override
  public boolean join() {
    joined = true;
    try {
      return scope.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  @Override
  public void close() {
    try (scope) {
      if (!joined) {
        // A scope must be joined before it closes, and only its joiner can cancel it first.
        closing = true;
        scope.fork(() -> {});
        join();
      }
    }
  }

  @Override
  public boolean onFork(StructuredTaskScope.Subtask<?> subtask) {
    return closing;
  }

  @Override
  public Boolean result() {
    return true;
  }
}
