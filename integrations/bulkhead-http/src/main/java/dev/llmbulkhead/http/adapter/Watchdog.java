package dev.llmbulkhead.http.adapter;

import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * Looks in on the open attempts a few times a second, which costs a call less than a timer of its
 * own. Its thread ends when there are none.
 */
final class Watchdog {
  private static final long ROUND_NANOS = 200_000_000;
  private static final Set<Attempt> WATCHED = ConcurrentHashMap.newKeySet();
  private static final AtomicBoolean RUNNING = new AtomicBoolean();

  private Watchdog() {}

  static void watch(Attempt attempt) {
    WATCHED.add(attempt);
    startIfDue();
  }

  static void forget(Attempt attempt) {
    WATCHED.remove(attempt);
  }

  /** Returns how long ago the leader of such a request was last heard, if its reply has begun. */
  static Optional<Duration> shortestSilence(Object likeness) {
    return WATCHED.stream()
        .flatMap(attempt -> attempt.silenceFor(likeness).stream())
        .min(Duration::compareTo);
  }

  private static void startIfDue() {
    if (!RUNNING.get() && !WATCHED.isEmpty() && !RUNNING.getAndSet(true)) {
      Thread.ofVirtual()
          .name("llm-bulkhead-watchdog")
          .inheritInheritableThreadLocals(false)
          .start(Watchdog::makeRounds);
    }
  }

  private static void makeRounds() {
    try {
      do {
        LockSupport.parkNanos(ROUND_NANOS);
        long now = System.nanoTime();
        WATCHED.removeIf(attempt -> !attempt.check(now));
      } while (!WATCHED.isEmpty());
    } finally {
      RUNNING.set(false);
      startIfDue();
    }
  }
}
