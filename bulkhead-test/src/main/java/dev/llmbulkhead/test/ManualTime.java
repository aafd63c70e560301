package dev.llmbulkhead.test;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.Optional;
import java.util.TreeSet;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;

/**
 * A clock that moves only when told to, so that timeouts, quotas and months pass at once.
 *
 * {@snippet :
 * var time = new ManualTime();
 * LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).timeSource(time).build();
 * time.advance(Duration.ofMinutes(1));
 * }
 *
 * <p>The future of a call that had to wait completes on a virtual thread, as with the real clock,
 * so join it rather than asking whether it is done.
 *
 * <p>Tasks run on the thread that advances the clock, in order of time and then of scheduling, and
 * each sees the instant that it was due. Any thread may read the clock, schedule and cancel, also
 * while a task runs. What a task throws reaches the caller, and later tasks stay scheduled.
 */
public class ManualTime implements TimeSource {
  /** The end of time: the clock stops just short of it, so a task due then never runs. */
  private static final long NEVER = Long.MAX_VALUE;

  private record Task(long due, long sequence, Runnable action) {}

  // Held while tasks run, so that two advancing threads cannot run them out of order.
  private final ReentrantLock advancing = new ReentrantLock();

  // Its monitor guards it, sequence, and writes to now.
  private final TreeSet<Task> tasks =
      new TreeSet<>(Comparator.comparingLong(Task::due).thenComparingLong(Task::sequence));
  private long sequence;
  private volatile long now;
  private volatile long startMillis = Instant.parse("2027-01-01T00:00:00Z").toEpochMilli();

  /** Creates a clock at zero, whose time of day is midnight UTC on 1 January 2027. */
  public ManualTime() {}

  @Override
  public long nanoTime() {
    return now;
  }

  @Override
  public long epochMillis() {
    return startMillis + now / 1_000_000;
  }

  /** Steps the time of day forward or back. No task falls due by that. */
  public void setTimeOfDay(Instant instant) {
    startMillis = instant.toEpochMilli() - now / 1_000_000;
  }

  /** Returns how far the clock has moved. */
  public Duration elapsed() {
    return Duration.ofNanos(now);
  }

  @Override
  public Registration schedule(long delayNanos, Runnable action) {
    requireNonNull(action, "action");
    Task task;
    synchronized (tasks) {
      task = new Task(after(Math.max(0, delayNanos)), sequence++, action);
      tasks.add(task);
    }
    return () -> {
      synchronized (tasks) {
        tasks.remove(task);
      }
    };
  }

  /** Runs {@code action} when the clock has advanced by {@code delay}. */
  public Registration schedule(Duration delay, Runnable action) {
    return schedule(NANOSECONDS.convert(delay), action);
  }

  /** Moves the clock on, running every task that falls due, those scheduled on the way included. */
  public void advance(Duration duration) {
    if (duration.isNegative()) {
      throw new IllegalArgumentException("time cannot go back: " + duration);
    }
    advancing.lock();
    try {
      long end = Math.min(after(NANOSECONDS.convert(duration)), NEVER - 1);
      for (Task task = stepTowards(end); task != null; task = stepTowards(end)) {
        task.action().run();
      }
    } finally {
      advancing.unlock();
    }
  }

  /** Runs the tasks that are due now, without moving the clock. */
  public void runDue() {
    advance(Duration.ZERO);
  }

  /** Returns how many tasks have neither run nor been cancelled. */
  public int scheduled() {
    synchronized (tasks) {
      return tasks.size();
    }
  }

  /** Returns the time until the earliest task, if there is one. */
  public Optional<Duration> untilNextTask() {
    synchronized (tasks) {
      return tasks.isEmpty()
          ? Optional.empty()
          : Optional.of(Duration.ofNanos(tasks.first().due() - now));
    }
  }

  /** Moves to the next task due by {@code end} and takes it, or else moves to {@code end}. */
  private @Nullable Task stepTowards(long end) {
    synchronized (tasks) {
      Task next = tasks.isEmpty() || tasks.first().due() > end ? null : tasks.removeFirst();
      // A task may itself have advanced the clock past the end.
      now = Math.max(now, next == null ? end : next.due());
      return next;
    }
  }

  private long after(long nanos) {
    long start = now;
    return nanos > NEVER - start ? NEVER : start + nanos;
  }
}
