package dev.llmbulkhead.core.quota;

/** Notices when calls come so fast that a {@link Tab} is worth its small error. */
final class Tempo {
  private static final int FAST_CALLS = 64;
  private static final long FAST_GAP = 20_000;

  private long streak;
  private long last;

  /** Counts the calls that were booked since the last count. */
  void count(long calls, long now) {
    streak = calls > 0 && now - last <= FAST_GAP * calls ? streak + calls : 0;
    last = now;
  }

  boolean isFast() {
    return streak >= FAST_CALLS;
  }

  void reset() {
    streak = 0;
  }
}
