package dev.llmbulkhead.core.quota;

import org.jspecify.annotations.Nullable;

/** Watches where calls go, to tell whether their feedback is all about one provider quota. */
final class Upstreams {
  /** Feedback counts again once only one upstream has been seen for this long. */
  private static final long MIXED_FOR = Nanos.MINUTE;

  private @Nullable String last;
  private long mixedUntil;
  private long lastCallToAnother = -1;

  /** Notes a call's upstream, and returns whether the call before it named another. */
  boolean differs(String key) {
    boolean differs = last != null && !last.equals(key);
    last = key;
    return differs;
  }

  void changed(long lastCall, long now) {
    mixedUntil = now + MIXED_FOR;
    lastCallToAnother = lastCall;
  }

  boolean areMixed(long now) {
    return now < mixedUntil;
  }

  /** Returns whether a call's feedback is about the upstream that calls now go to. */
  boolean isCurrent(@Nullable Charge charge, long now) {
    return !areMixed(now) && (charge == null || charge.stamp.call > lastCallToAnother);
  }
}
