package dev.llmbulkhead.core.scope;

/** Forks on {@code StructuredTaskScope}. */
final class ScopedForks implements Forks {
  private final ScopeApi api = ScopeApi.OF_THIS_JVM.orElseThrow();
  private final Object scope = ScopeApi.call(api.open(), null);
  private boolean joined;

  private ScopedForks() {}

  static Forks open() {
    return new ScopedForks();
  }

  @Override
  public void fork(Runnable task) {
    ScopeApi.call(api.fork(), scope, (Runnable) () -> runWithoutFailing(task));
  }

  /** A failure would cancel the scope, which then starts no later task. */
  private static void runWithoutFailing(Runnable task) {
    Thread thread = Thread.currentThread();
    thread.setName(THREAD_NAME);
    try {
      task.run();
    } catch (Throwable e) {
      thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
    }
  }

  @Override
  public boolean join() {
    joined = true;
    try {
      ScopeApi.await(api.join(), scope);
      return true;
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  @Override
  public void close() {
    try {
      ScopeApi.call(api.close(), scope);
    } catch (IllegalStateException e) {
      // A scope that was not joined says so, once it has cancelled its tasks and they have ended.
      if (joined) {
        throw e;
      }
    }
  }
}
