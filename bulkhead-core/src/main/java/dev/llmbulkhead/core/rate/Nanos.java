package dev.llmbulkhead.core.rate;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Lengths of time in nanoseconds, small enough that a few of them can be added. */
public final class Nanos {
  public static final long SECOND = 1_000_000_000L;
  public static final long MINUTE = 60 * SECOND;
  public static final long HOUR = 60 * MINUTE;
  public static final long DAY = 24 * HOUR;

  /** The delay of a call that no passing of time lets start. */
  public static final long FOREVER = Long.MAX_VALUE;

  /** A time before any other. */
  public static final long LONG_AGO = -(1L << 61);

  /** About 73 years. */
  private static final long LONGEST = 1L << 61;

  private Nanos() {}

  public static long of(Duration duration) {
    return Math.min(TimeUnit.NANOSECONDS.convert(duration), LONGEST);
  }

  /** Rounds a wait up, but not for the sake of a rounding error. */
  public static long ceil(double nanos) {
    return (long) Math.clamp(Math.ceil(nanos - 1e-3), 0.0, (double) LONGEST);
  }
}
