package dev.llmbulkhead.core.upstream.learn;

/** Tells the errors that our own load causes from those that come whatever we send. */
final class Errors {
  private static final double LEAST_USUAL_SHARE = 0.002;
  private static final double RARE = 0.05;
  private static final double COMMON = 0.08;

  /** One call in some thousands sets off a false alarm. */
  private final Surge surge = new Surge(5.5);

  /** The calls that our load cannot have made fail. */
  private final ErrorCount usual = new ErrorCount();

  /** The calls since the surge was last calm. If it calms down again, they were usual ones. */
  private final ErrorCount suspect = new ErrorCount();

  private final ErrorCount sinceSurge = new ErrorCount();
  private double shareBefore;

  /** The calls since slowing down last lowered the share of errors. */
  private final ErrorCount inVain = new ErrorCount();

  /** Counts a call that kept to the pace. */
  void count(boolean failed) {
    sinceSurge.add(failed);
  }

  /** Returns the share of errors among the calls that kept to the pace, erring high. */
  double shareAtPace() {
    return Math.max(usual.share(0), sinceSurge.share(0.2));
  }

  /**
   * Returns whether errors are surging, after one more call.
   *
   * @param safe whether the call was sent below a rate that the provider has shown that it allows
   */
  boolean isSurgingAfter(boolean failed, boolean safe) {
    boolean surging = surge.isSurgingAfter(failed, Math.max(LEAST_USUAL_SHARE, usual.share(0)));
    (safe ? usual : suspect).add(failed);
    if (surge.isCalm()) {
      usual.add(suspect);
      suspect.clear();
    }
    return surging;
  }

  boolean areCalm() {
    return surge.isCalm();
  }

  void reset() {
    surge.reset();
    suspect.clear();
  }

  /**
   * Ends the stretch up to a surge. Returns whether slowing down has now left the share of errors
   * as it was twice running, in which case that share is taken for the usual one.
   */
  boolean isSlowingFutile(boolean slowed) {
    double share = sinceSurge.share(0);
    boolean noBetter = slowed && share > shareBefore / 2 && share < 3 * shareBefore;
    boolean futile = noBetter && !inVain.isEmpty();
    inVain.add(sinceSurge);
    if (futile) {
      usual.add(inVain);
      usual.add(inVain);
    }
    if (futile || !noBetter) {
      inVain.clear();
    }
    shareBefore = share;
    sinceSurge.clear();
    return futile;
  }

  /** Returns whether few calls have failed since the last surge, and few fail anyway. */
  boolean areRare() {
    return Math.max(usual.share(0), sinceSurge.share(0)) < RARE;
  }

  /** Returns whether so many errors come anyway that those of a surge hardly matter. */
  boolean areCommon() {
    return usual.share(0) > COMMON;
  }

  /** Returns whether slowing down has been in vain once. */
  boolean isInDoubt() {
    return !inVain.isEmpty();
  }
}
