package dev.llmbulkhead;

/**
 * Where a bulkhead gets the time and its wake-ups. Give one to the builder to test timeouts and
 * quotas without sleeping. The default is the system's monotonic clock.
 */
public interface TimeSource {
  /**
   * Returns nanoseconds since an arbitrary origin, like {@link System#nanoTime}. It may be called
   * under the bulkhead's lock, so it must be quick and must not throw.
   */
  long nanoTime();

  /**
   * Returns the time of day, like {@link System#currentTimeMillis}, for limits that follow the
   * calendar and for dated prices. It too must be quick and must not throw. By default it moves
   * with {@link #nanoTime}, and is the real time if that is the system's.
   */
  default long epochMillis() {
    final class Origin {
      static final long MILLIS = System.currentTimeMillis() - System.nanoTime() / 1_000_000;
    }
    return Origin.MILLIS + nanoTime() / 1_000_000;
  }

  /**
   * Runs {@code task} once, {@code delayNanos} from now, and never before this method returns to
   * its caller on the same thread. Tasks are brief and do not block.
   *
   * @return a handle whose {@code close} cancels the task
   */
  Registration schedule(long delayNanos, Runnable task);

  /**
   * Runs {@code task} soon, apart from the caller. This is how futures complete, so the task may
   * run users' code and block. The default starts a virtual thread.
   */
  default void execute(Runnable task) {
    Thread.ofVirtual().name("llm-bulkhead-async").start(task);
  }
}
