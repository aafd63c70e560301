package dev.llmbulkhead.core.time;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;

/**
 * The system's monotonic clock. All bulkheads share one timer thread, which ends when nothing is
 * scheduled. It is a platform thread, so a deadline fires even while callbacks keep every carrier
 * busy.
 */
public enum SystemTime implements TimeSource {
  INSTANCE;

  @Override
  public long nanoTime() {
    return System.nanoTime();
  }

  @Override
  public long epochMillis() {
    return System.currentTimeMillis();
  }

  @Override
  public Registration schedule(long delayNanos, Runnable task) {
    var scheduled = Timer.EXECUTOR.schedule(task, delayNanos, TimeUnit.NANOSECONDS);
    return () -> scheduled.cancel(false);
  }

  static ThreadFactory threads(String name) {
    return Thread.ofPlatform().name(name).daemon().inheritInheritableThreadLocals(false).factory();
  }

  private static final class Timer {
    static final ScheduledThreadPoolExecutor EXECUTOR =
        new ScheduledThreadPoolExecutor(1, threads("llm-bulkhead-timer"));

    static {
      EXECUTOR.setRemoveOnCancelPolicy(true);
      EXECUTOR.setKeepAliveTime(1, TimeUnit.SECONDS);
      EXECUTOR.allowCoreThreadTimeOut(true);
    }
  }
}
