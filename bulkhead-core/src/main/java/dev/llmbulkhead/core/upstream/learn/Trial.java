package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * Decides whether a guess may also hold the calls that cannot wait. Those go against it at first.
 * If they then fail far more often than the calls that keep to it, the guess is upheld for a while,
 * and for longer each time.
 */
final class Trial {
  private static final long FIRST_TERM = 50 * Nanos.SECOND;
  private static final long LONGEST_TERM = 30 * Nanos.MINUTE;

  private final Surge surge = new Surge(6);
  private long term = FIRST_TERM;
  private long upheldUntil = Nanos.LONG_AGO;

  boolean isUpheld(long now) {
    return now < upheldUntil;
  }

  /**
   * Counts a call that went against the guess, and returns whether that upheld it.
   *
   * @param usual the share of errors among the calls that keep to it
   */
  boolean count(boolean failed, double usual, long now) {
    if (isUpheld(now) || !surge.isSurgingAfter(failed, usual)) {
      return false;
    }
    term = now - upheldUntil < FIRST_TERM ? Math.min(6 * term, LONGEST_TERM) : FIRST_TERM;
    upheldUntil = now + term;
    return true;
  }

  /** Upholds the guess on other evidence, for a first term beyond this time. */
  void uphold(long until) {
    upheldUntil = Math.max(upheldUntil, until + FIRST_TERM);
  }

  void dismiss() {
    upheldUntil = Nanos.LONG_AGO;
    surge.reset();
  }
}
