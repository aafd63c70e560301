package dev.llmbulkhead.core;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.locks.LockSupport;

/**
 * A lock for sections of a few nanoseconds that never block. It is not reentrant.
 *
 * <p>It keeps no list of waiters, so releasing it is one plain store. A thread that finds it held
 * backs off for longer each time, which leaves the ledger in one core's cache for many calls in a
 * row instead of moving it on every one.
 */
final class BriefLock {
  private static final VarHandle HELD = heldHandle();
  private static final int FIRST_SPINS = 64;
  private static final int SPIN_ROUNDS = 4;
  private static final long PAUSE_NANOS = 20_000;

  private volatile int held;

  void lock() {
    if (!tryLock()) {
      contend();
    }
  }

  void unlock() {
    HELD.setRelease(this, 0);
  }

  private boolean tryLock() {
    return (int) HELD.getAndSet(this, 1) == 0;
  }

  @SuppressWarnings("ThreadPriorityCheck") // Parking does nothing on an interrupted thread.
  private void contend() {
    int round = 0;
    do {
      if (round < SPIN_ROUNDS) {
        for (int spins = FIRST_SPINS << round++; spins > 0; spins--) {
          Thread.onSpinWait();
        }
      } else if (Thread.currentThread().isInterrupted()) {
        Thread.yield();
      } else {
        // The holder has lost its core, or is emptying a long queue.
        LockSupport.parkNanos(this, PAUSE_NANOS);
      }
    } while (held != 0 || !tryLock());
  }

  private static VarHandle heldHandle() {
    try {
      return MethodHandles.lookup().findVarHandle(BriefLock.class, "held", int.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("BriefLock.held", e);
    }
  }
}
