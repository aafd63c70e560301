package dev.llmbulkhead.core.engine;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.time.Patrols;
import dev.llmbulkhead.core.time.SystemTime;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The owner of a bulkhead's one lock. Each step on its {@link State} runs through here, and its
 * {@link Effects} run on the same thread just after.
 *
 * <p>A stack overflow or a full heap can strike in any step. So a step that does not end normally
 * leaves the state marked as damaged, and the next one first mends it: the queue is built anew, and
 * the calls that were cut off are ended. Handlers here only write fields, as a call could fail
 * again. The lock is a monitor because that is released without a call.
 */
final class Guard implements Reentry {
  private static final long LONGEST_STANDING_BACK_MILLIS = 20;

  private final Object lock = new Object();
  private final ReentrantLock turnstile = new ReentrantLock();

  /** Whether steps are made each second while calls wait, in case no other comes to mend. */
  private final boolean patrols;

  @GuardedBy("lock")
  private final State state;

  /** Whether a step has begun and not ended. */
  @GuardedBy("lock")
  private boolean unfinished;

  /**
   * Counts the steps that found the lock free. Read before the lock is taken and again after, it
   * shows whether a thread was overtaken. Of two that overtake each other, only one is told so.
   */
  private int steps;

  @GuardedBy("lock")
  private boolean patrolling;

  @GuardedBy("lock")
  private @Nullable Ticket strays;

  /** Makes the guard of a state that may keep it, to come back later, but not use it yet. */
  Guard(TimeSource time, Function<Reentry, State> newState) {
    this.patrols = time instanceof SystemTime;
    this.state = newState.apply(this);
  }

  @Override
  public <T extends @Nullable Object> T locked(Supplier<T> step) {
    return step(unused -> step.get());
  }

  void change(Consumer<State> change) {
    step(
        state -> {
          change.accept(state);
          return true;
        });
  }

  @SuppressWarnings("NullAway") // Only a task that is due can throw.
  <T extends @Nullable Object> T step(Function<State, T> step) {
    T result;
    Effects.Task due;
    int seen = steps;
    boolean overtaken;
    synchronized (lock) {
      overtaken = steps != seen;
      steps += overtaken ? 0 : 1;
      begin();
      result = step.apply(state);
      if (state.watched) {
        watch();
      }
      unfinished = false;
      due = state.effects.first;
      if (due == null && !overtaken) {
        return result;
      }
      state.effects.first = null;
      state.effects.last = null;
    }
    try {
      for (; due != null; due = due.next) {
        due.run();
      }
    } catch (Throwable cutOff) {
      synchronized (lock) {
        Effects effects = state.effects;
        Effects.Task last = due;
        while (last.next != null) {
          last = last.next;
        }
        last.next = effects.first;
        effects.last = effects.first == null ? last : effects.last;
        effects.first = due;
        unfinished = true;
      }
      throw cutOff;
    }
    if (overtaken && !Thread.currentThread().isVirtual()) {
      standBack();
    }
    return result;
  }

  /**
   * Threads that fight for a monitor spin and pass its memory to and fro, which costs more than ten
   * steps. So those that were overtaken go on one at a time, each after the shortest nap there is.
   * That wait is timed, because a stack overflow can leave such a lock held. A virtual thread does
   * not: few run at once, and on Java 21 it would keep its carrier inside an SDK's monitor.
   */
  private void standBack() {
    try {
      if (turnstile.tryLock(LONGEST_STANDING_BACK_MILLIS, TimeUnit.MILLISECONDS)) {
        try {
          LockSupport.parkNanos(1);
        } finally {
          turnstile.unlock();
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  @GuardedBy("lock")
  private void begin() {
    state.clock.tick();
    if (unfinished) {
      mend();
    }
    unfinished = true;
  }

  @GuardedBy("lock")
  private void watch() {
    boolean waits = !state.verdicts.waits.isEmpty();
    if (waits && patrols && !patrolling) {
      state.effects.execute(() -> Patrols.start(this::patrol));
      patrolling = true;
    }
    state.noticeIdleness();
    state.watched = waits || !state.onIdle.isEmpty();
  }

  /** Ends a call, now or in the next step, and returns the tokens refunded. */
  long end(Ticket ticket, Outcome outcome, @Nullable TokenUsage given) {
    try {
      return step(state -> state.endings.end(ticket, outcome, given));
    } catch (Throwable cutOff) {
      synchronized (lock) {
        unfinished = true;
        if (ticket.nextStray == null) {
          ticket.nextStray = strays == null ? ticket : strays;
          strays = ticket;
        }
      }
      if (cutOff instanceof RuntimeException bug) {
        throw bug;
      }
      return 0;
    }
  }

  @GuardedBy("lock")
  private void mend() {
    state.watched = true;
    state.dispatcher.rebuild();
    for (Ticket stray = strays; stray != null; stray = strays) {
      state.endings.end(stray, Outcome.STOPPED, null);
      strays = stray.equals(stray.nextStray) ? null : stray.nextStray;
      stray.nextStray = null;
    }
    state.dispatcher.recheck();
  }

  /** Makes a step, and returns whether to make another. */
  private boolean patrol() {
    try {
      change(unused -> {});
      synchronized (lock) {
        patrolling = unfinished || !state.verdicts.waits.isEmpty();
        return patrolling;
      }
    } catch (Throwable stillShort) {
      return true;
    }
  }
}
