package dev.llmbulkhead.core.time;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Runs tasks each second, on a thread that a full heap does not end, as it can end an executor's.
 * All bulkheads share it, and it ends with the last task.
 */
public final class Patrols {
  private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
  private static final Queue<BooleanSupplier> TASKS = new ConcurrentLinkedQueue<>();

  @GuardedBy("Patrols.class")
  private static boolean running;

  private Patrols() {}

  /** Runs {@code task} each second until it returns false. */
  public static synchronized void start(BooleanSupplier task) {
    TASKS.add(task);
    if (!running) {
      SystemTime.threads("llm-bulkhead-patrol").newThread(Patrols::run).start();
      running = true;
    }
  }

  private static void run() {
    while (true) {
      try {
        LockSupport.parkNanos(SECOND);
        TASKS.removeIf(task -> !task.getAsBoolean());
        synchronized (Patrols.class) {
          running = !TASKS.isEmpty();
          if (!running) {
            return;
          }
        }
      } catch (Throwable stillShort) {
        // The next round tries again.
      }
    }
  }
}
