package dev.llmbulkhead.redis;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/**
 * The thread that keeps time for all gates, and ends when none is open. It is a platform thread
 * that runs none of the user's code, so leases are renewed however busy the application is.
 */
final class Timer {
  static final ThreadFactory THREADS =
      Thread.ofPlatform()
          .name("llm-bulkhead-redis")
          .daemon()
          .inheritInheritableThreadLocals(false)
          .factory();

  private static final ScheduledThreadPoolExecutor EXECUTOR =
      new ScheduledThreadPoolExecutor(1, THREADS);

  static {
    EXECUTOR.setRemoveOnCancelPolicy(true);
    EXECUTOR.setKeepAliveTime(1, TimeUnit.SECONDS);
    EXECUTOR.allowCoreThreadTimeOut(true);
  }

  private Timer() {}

  static Future<?> after(long nanos, Runnable task) {
    return EXECUTOR.schedule(task, nanos, TimeUnit.NANOSECONDS);
  }

  /** Runs tasks in the order that they are given. */
  static void soon(Runnable task) {
    EXECUTOR.execute(task);
  }
}
