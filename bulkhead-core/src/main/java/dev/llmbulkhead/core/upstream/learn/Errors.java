package dev.llmbulkhead.core.upstream.learn;

/** Tells the errors that our own load causes from those that come whatever we send. */
final class Errors {
  private static final double LEAST_USUAL_SHARE = 0.002;
  private static final double NEGLIGIBLE = 0.018;
  private static final double RARE = 0.05;
  private static final int OVERSHOOTS_TO_DOUBT = 3;
  private static final int TRIES = 2;

  /** A limit that has just fallen to half takes this many cuts to get below. */
  private static final int NAMED_TRIES = 4;

  /** One call in some thousands sets off a false alarm. */
  private final Surge surge = new Surge(5.5);

  /** The calls that our load cannot have made fail. */
  private final ErrorCount usual = new ErrorCount();

  /**
   * Those of them that were sent below a measured rate. They bound the share, should it be wrong.
   */
  private final ErrorCount safe = new ErrorCount();

  /** The calls since the surge was last calm. If it calms down again, they were usual ones. */
  private final ErrorCount suspect = new ErrorCount();

  private final ErrorCount sinceSurge = new ErrorCount();
  private double shareBefore;
  private int overshoots;

  /** The calls since slowing down last lowered the share of errors. */
  private final ErrorCount inVain = new ErrorCount();

  private int triesInVain;

  private double usualShare() {
    return Math.min(usual.share(0), 1.5 * safe.share(0.25));
  }

  /** Counts a call that kept to the pace. */
  void count(boolean failed) {
    sinceSurge.add(failed);
  }

  /** Returns the share of errors among the calls that kept to the pace, erring high. */
  double shareAtPace() {
    return Math.max(usualShare(), sinceSurge.share(0.2));
  }

  /**
   * Returns whether errors are surging, after one more call.
   *
   * @param below whether the call was sent below a rate that the provider has shown that it allows
   */
  boolean isSurgingAfter(boolean failed, boolean below) {
    boolean surging = surge.isSurgingAfter(failed, Math.max(LEAST_USUAL_SHARE, usualShare()));
    (below ? usual : suspect).add(failed);
    if (below) {
      safe.add(failed);
    }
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
   * as it was too many times running, in which case that share is taken for the usual one.
   *
   * @param named whether the errors name a limit
   */
  boolean isSlowingFutile(boolean slowed, boolean named) {
    double share = sinceSurge.share(0);
    boolean noBetter =
        slowed && share > Math.max(RARE / 2, shareBefore / 2) && share < 3 * shareBefore;
    boolean futile = noBetter && ++triesInVain >= (named ? NAMED_TRIES : TRIES);
    inVain.add(sinceSurge);
    if (futile) {
      usual.add(inVain);
      usual.add(inVain);
      safe.add(inVain);
    }
    if (futile || !noBetter) {
      inVain.clear();
      triesInVain = 0;
    }
    shareBefore = share;
    sinceSurge.clear();
    return futile;
  }

  /**
   * Notes whether a surge came only once the pace had passed the measured rate. If that keeps
   * happening, the errors that were taken for usual are our own.
   */
  void surged(boolean overshot) {
    overshoots = overshot && usualShare() > RARE ? overshoots + 1 : 0;
    if (overshoots >= OVERSHOOTS_TO_DOUBT) {
      usual.clear();
      safe.clear();
    }
  }

  /** Returns whether few calls have failed since the last surge, and few fail anyway. */
  boolean areRare() {
    return Math.max(usualShare(), sinceSurge.share(0)) < RARE;
  }

  /** Returns whether next to no errors come whatever we send. */
  boolean noneAreUsual() {
    return usualShare() < 2 * LEAST_USUAL_SHARE;
  }

  /** Returns 1 while few errors come anyway, and next to 0 when those of a surge hardly matter. */
  double surgeCost() {
    return Math.min(1, Math.pow(NEGLIGIBLE / usualShare(), 3));
  }

  /** Returns the share of errors in the stretch that the last surge ended. */
  double lastShare() {
    return shareBefore;
  }

  /** Returns whether slowing down has lately been in vain. */
  boolean isInDoubt() {
    return triesInVain > 0;
  }
}
