package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;

/**
 * Decides whether a guess may also hold the calls that cannot wait. Those go against it at first.
 * If they then fail far more often than the calls that keep to it, the guess is upheld for a while,
 * and for longer each time.
 */
final class Trial {
  private static final long FIRST_TERM = 2 * Nanos.MINUTE;
  private static final long LONGEST_TERM = 32 * Nanos.MINUTE;

  /** With this share of errors among calls that keep to it, the guess explains nothing. */
  private static final double HOPELESS = 0.1;

  private final Surge surge = new Surge(0.4);
  private long term = FIRST_TERM;
  private long upheldUntil = Nanos.LONG_AGO;

  boolean isUpheld(long now) {
    return now < upheldUntil;
  }

  /** Counts a call, and returns whether that upheld the guess. */
  boolean count(boolean wentAgainst, boolean failed, long now) {
    if (!wentAgainst) {
      surge.countUsual(failed);
      if (isUpheld(now) && surge.usualShare() > HOPELESS) {
        dismiss();
      }
    } else if (!isUpheld(now) && surge.isSurgingAfter(failed)) {
      term = now - upheldUntil < FIRST_TERM ? Math.min(4 * term, LONGEST_TERM) : FIRST_TERM;
      upheldUntil = now + term;
      return true;
    }
    return false;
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
