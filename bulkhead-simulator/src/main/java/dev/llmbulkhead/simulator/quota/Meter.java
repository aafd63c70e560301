package dev.llmbulkhead.simulator.quota;

/**
 * An allowance of {@code size} per {@code span} nanoseconds. It starts full, and may go below 0.
 */
final class Meter {
  /** Forgives the rounding of floating-point refills. */
  private static final double EPSILON = 1e-6;

  final Limit limit;
  long size;
  private final long span;
  private final boolean fixedWindows;
  private double level;
  private long now;

  Meter(Limit limit, long size, long span, boolean fixedWindows) {
    this.limit = limit;
    this.size = size;
    this.span = span;
    this.fixedWindows = fixedWindows;
    this.level = (double) size;
  }

  void moveTo(long time) {
    if (!fixedWindows) {
      level = Math.min((double) size, level + (double) (time - now) * size / span);
    } else if (time / span != now / span) {
      level = (double) size;
    }
    now = time;
  }

  /** Changes the size by a factor, keeping what has been spent. */
  void scale(double factor) {
    long scaled = Math.max(1, Math.round(size * factor));
    level = fixedWindows ? level + (scaled - size) : Math.min(level, (double) scaled);
    size = scaled;
  }

  /** Takes {@code amount}, or gives it back if it is negative. */
  void take(long amount) {
    level = Math.min((double) size, level - amount);
  }

  long remaining() {
    return Math.max(0, (long) (level + EPSILON));
  }

  /** Returns the nanoseconds until {@code amount} is there: 0 if it is there now. */
  long nanosUntil(long amount) {
    if (level + EPSILON >= amount) {
      return 0;
    }
    return fixedWindows ? span - now % span : (long) Math.ceil((amount - level) * span / size);
  }

  long nanosUntilFull() {
    return nanosUntil(size);
  }
}
