package dev.llmbulkhead.core.scope;

import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Forks on plain virtual threads, for a JVM without {@code StructuredTaskScope}. */
final class PlainForks implements Forks {
  private final ExecutorService threads =
      Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name(THREAD_NAME).factory());

  @Override
  public void fork(Runnable task) {
    // Unlike a submitted task, this one cannot be cancelled before it starts.
    threads.execute(task);
  }

  @Override
  public boolean join() {
    threads.shutdown();
    try {
      return threads.awaitTermination(Long.MAX_VALUE, TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  @Override
  public void close() {
    threads.shutdownNow();
    threads.close();
  }
}
