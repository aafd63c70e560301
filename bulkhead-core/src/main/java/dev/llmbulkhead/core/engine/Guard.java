package dev.llmbulkhead.core.engine;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.llmbulkhead.TimeSource;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The owner of a bulkhead's one lock. Each step on its {@link State} runs through here, and its
 * {@link Effects} run on the same thread just after.
 *
 * <p>A stack overflow or a full heap can strike in any step. So a step that does not end normally
 * marks the state as damaged, and the next one first mends it: the queue is built anew, and the
 * calls that were cut off are ended. Handlers here only write fields, as a call could fail again.
 * The lock is a monitor because that is released without a call.
 */
final class Guard implements Reentry {
  private static final long MEND_AFTER = TimeUnit.MILLISECONDS.toNanos(10);

  private final Object lock = new Object();
  private final TimeSource time;

  @GuardedBy("lock")
  private final State state;

  @GuardedBy("lock")
  private boolean damaged;

  @GuardedBy("lock")
  private @Nullable Ticket strays;

  /** Makes the guard of a state that may keep it, to come back later, but not use it yet. */
  @SuppressWarnings("NullAway") // The state is not used before it is set.
  Guard(TimeSource time, Function<Reentry, State> newState) {
    this.time = time;
    this.state = newState.apply(this);
  }

  @Override
  public <T extends @Nullable Object> T locked(Supplier<T> step) {
    return step(null, unused -> step.get());
  }

  /**
   * Runs a step under the lock.
   *
   * @param subject the call to end if the step is cut off, since its caller will not go on
   */
  <T extends @Nullable Object> T step(@Nullable Ticket subject, Function<State, T> step) {
    Effects.Task due = null;
    try {
      T result;
      synchronized (lock) {
        if (damaged) {
          mend();
        }
        damaged = true;
        result = step.apply(state);
        state.noticeIdleness();
        damaged = false;
        due = state.effects.first;
        if (due != null) {
          state.effects.first = null;
          state.effects.last = null;
        }
      }
      for (; due != null; due = due.next) {
        run(due.work);
      }
      return result;
    } catch (RuntimeException | Error cutOff) {
      Wait waiting;
      synchronized (lock) {
        damaged = true;
        if (subject != null && subject.nextStray == null) {
          subject.nextStray = strays == null ? subject : strays;
          strays = subject;
        }
        if (due != null) {
          Effects.Task last = due;
          while (last.next != null) {
            last = last.next;
          }
          last.next = state.effects.first;
          state.effects.last = last.next == null ? last : state.effects.last;
          state.effects.first = due;
        }
        waiting = state.verdicts.waits.oldest;
      }
      askForMending(waiting);
      throw cutOff;
    }
  }

  /** One task's failure, such as a time source's, must not leave the next waiter asleep. */
  private static void run(Runnable work) {
    try {
      work.run();
    } catch (VirtualMachineError passing) {
      throw passing;
    } catch (RuntimeException | Error e) {
      UserCodeErrors.log("A wake-up", e);
    }
  }

  @GuardedBy("lock")
  private void mend() {
    state.dispatcher.rebuild();
    for (Ticket stray = strays; stray != null; stray = strays) {
      state.endings.end(stray, Outcome.UNFINISHED, null);
      Ticket next = stray.nextStray;
      strays = stray.equals(next) ? null : next;
      stray.nextStray = null;
    }
    state.dispatcher.recheck();
  }

  /** There may be no next step for a long time, so a waiter's thread or a timer is to make one. */
  private void askForMending(@Nullable Wait waiting) {
    try {
      if (waiting != null) {
        waiting.wake();
      }
      time.schedule(MEND_AFTER, this::isSound);
    } catch (RuntimeException | Error stillShort) {
      // The next step will do.
    }
  }

  /**
   * Mends any damage, and returns false if the JVM is still too short of stack or heap for that.
   */
  boolean isSound() {
    try {
      return step(null, unused -> true);
    } catch (VirtualMachineError stillShort) {
      return false;
    }
  }

  /** Parks until something may have changed. Whoever is woken in vain may be needed for mending. */
  void park(BooleanSupplier done) {
    LockSupport.park(this);
    while (!done.getAsBoolean() && !isSound()) {
      LockSupport.parkNanos(this, MEND_AFTER);
    }
  }
}
