package dev.llmbulkhead.core.time;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * A task for a set time. The time is fixed when the alarm is made, which is safe under a lock;
 * {@link #arm} and {@link #close} run outside it, in either order and from any thread.
 */
public final class Alarm implements AutoCloseable {
  /** Stands for no bound. Anything from about 146 years up means the same. */
  public static final long NEVER = Long.MAX_VALUE / 2;

  private final TimeSource time;
  private final long due;
  private final Runnable task;
  private volatile @Nullable Registration scheduled;
  private volatile boolean cancelled;
  private volatile boolean rung;

  /** Makes an alarm for {@code delay} nanoseconds from now. */
  public Alarm(TimeSource time, long delay, Runnable task) {
    this.time = time;
    this.due = time.nanoTime() + Math.min(delay, NEVER);
    this.task = task;
  }

  /** Returns an armed alarm that unparks this thread. With no delay it has already rung. */
  public static Alarm waking(TimeSource time, long delay) {
    Thread thread = Thread.currentThread();
    var alarm = new Alarm(time, delay, () -> LockSupport.unpark(thread));
    alarm.rung = delay <= 0;
    if (delay > 0 && delay < NEVER) {
      alarm.arm();
    }
    return alarm;
  }

  /** Returns {@code duration} in nanoseconds, or {@link #NEVER} if it is absent or that long. */
  public static long nanos(@Nullable Duration duration) {
    return duration == null ? NEVER : Math.min(TimeUnit.NANOSECONDS.convert(duration), NEVER);
  }

  public void arm() {
    if (!cancelled) {
      scheduled = time.schedule(Math.max(0, due - time.nanoTime()), this::ring);
      if (cancelled) {
        close();
      }
    }
  }

  private void ring() {
    rung = true;
    task.run();
  }

  /** Returns the nanoseconds until it is due. */
  public long left() {
    return due - time.nanoTime();
  }

  public boolean hasRung() {
    return rung;
  }

  /** Cancels the task, unless it has begun. */
  @Override
  public void close() {
    cancelled = true;
    Registration registration = scheduled;
    if (registration != null) {
      registration.close();
    }
  }

  /** Returns whether this rings no later than {@code other}. */
  public boolean ringsBy(Alarm other) {
    return due - other.due <= 0;
  }
}
