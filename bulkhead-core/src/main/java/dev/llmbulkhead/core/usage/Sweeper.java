package dev.llmbulkhead.core.usage;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.usage.UsageStore;
import dev.llmbulkhead.usage.store.Answer;
import dev.llmbulkhead.usage.store.Draw;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Has the store forget the accounts whose cycles have lapsed, also once calls have stopped. A timer
 * runs only while the store has many, and does not keep a bulkhead that was dropped.
 */
final class Sweeper {
  private static final int CALLS_BETWEEN_LOOKS = 512;
  private static final long LEAST_GAP = Duration.ofSeconds(10).toMillis();

  private final UsageStore store;
  private final WallClock clock;
  private final TimeSource time;

  /** Not exact under races, and need not be. */
  private int calls;

  @GuardedBy("this")
  private @Nullable Alarm alarm;

  Sweeper(UsageStore store, WallClock clock, TimeSource time) {
    this.store = store;
    this.clock = clock;
    this.time = time;
  }

  void noteCall(Answer.Hold hold, Executor afterLock) {
    if (++calls % CALLS_BETWEEN_LOOKS == 0) {
      long lapses = hold.draws().stream().mapToLong(Draw::lapsesAt).min().orElse(Long.MAX_VALUE);
      afterLock.execute(() -> sweepBy(lapses, true));
    }
  }

  /** With no alarm set, nothing is known of the store, so a sweep after calls comes soon. */
  private void sweepBy(long due, boolean afterCalls) {
    if (due == Long.MAX_VALUE) {
      return;
    }
    Alarm earlier;
    Alarm wanted;
    synchronized (this) {
      earlier = alarm;
      long delay = earlier == null && afterCalls ? 0 : due - clock.now();
      wanted =
          new Alarm(time, Alarm.nanos(Duration.ofMillis(Math.max(LEAST_GAP, delay))), weakly(this));
      if (earlier != null && earlier.ringsBy(wanted)) {
        return;
      }
      alarm = wanted;
    }
    if (earlier != null) {
      earlier.close();
    }
    wanted.arm();
  }

  private static Runnable weakly(Sweeper strong) {
    var weak = new WeakReference<>(strong);
    return () -> {
      Sweeper sweeper = weak.get();
      if (sweeper != null) {
        sweeper.time.execute(sweeper::sweep);
      }
    };
  }

  private void sweep() {
    synchronized (this) {
      alarm = null;
    }
    sweepBy(store.forget(clock.now()), false);
  }
}
