package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.TimeSource;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The time of day, made never to step back by less than a day: that would open a cycle again that
 * has been forgotten. It runs a little slow instead, until the system's clock has caught up. A
 * larger step is the correction of a wrong clock, and is followed.
 */
final class WallClock {
  private static final long LARGEST_IGNORED = Duration.ofDays(1).toMillis();

  private final TimeSource time;
  private volatile long latest = Long.MIN_VALUE;

  /** Where this clock and the monotonic one stood when the system's was found behind. */
  private volatile @Nullable Anchor anchor;

  private record Anchor(long millis, long nanos) {}

  WallClock(TimeSource time) {
    this.time = time;
  }

  long now() {
    long known = latest;
    long now = time.epochMillis();
    return now == known && anchor == null ? now : advance();
  }

  private synchronized long advance() {
    long system = time.epochMillis();
    Anchor from = anchor == null && system < latest ? new Anchor(latest, time.nanoTime()) : anchor;
    long steady = from == null ? system : from.millis + (time.nanoTime() - from.nanos) / 1_062_500;
    boolean behind = system < steady && steady - system < LARGEST_IGNORED;
    anchor = behind ? from : null;
    latest = behind ? steady : system;
    return latest;
  }
}
