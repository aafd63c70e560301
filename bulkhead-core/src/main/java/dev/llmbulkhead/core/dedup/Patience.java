package dev.llmbulkhead.core.dedup;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.core.time.Alarm;
import dev.llmbulkhead.core.time.Signal;
import dev.llmbulkhead.dedup.Flight;
import java.time.Duration;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Asks a follower's {@linkplain CallOptions#withFollowerPatience patience} when it said to. */
final class Patience {
  private final @Nullable UnaryOperator<Duration> askAgainIn;
  private final Flight flight;
  private final TimeSource time;
  private final long joined;
  private @Nullable Signal due;
  private @Nullable Alarm alarm;

  Patience(CallOptions options, Flight flight, TimeSource time) {
    this.askAgainIn = options.followerPatience().orElse(null);
    this.flight = flight;
    this.time = time;
    this.joined = time.nanoTime();
  }

  /** Call it on the follower's thread, which is unparked when it is next due. */
  void askIfDue() {
    if (askAgainIn != null && (due == null || due.isRaised())) {
      long now = time.nanoTime();
      long waited = Math.min(now - joined, now - flight.leftQueueAt(now));
      Duration next = askAgainIn.apply(Duration.ofNanos(Math.max(0, waited)));
      due = new Signal();
      alarm = new Alarm(time, Math.max(1, Alarm.nanos(next)), due);
      alarm.arm();
    }
  }

  void cancel() {
    if (alarm != null) {
      alarm.cancel();
    }
  }
}
