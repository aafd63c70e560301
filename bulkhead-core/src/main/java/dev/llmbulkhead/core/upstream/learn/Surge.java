package dev.llmbulkhead.core.upstream.learn;

/**
 * Tells a surge of errors from those that come anyway. It is Page's cumulative sum: the log of how
 * much likelier the latest calls are under a raised share of errors than under the usual one.
 */
final class Surge {
  /** One call in some thousands sets off a false alarm. */
  private static final double ALARM = 5.5;

  private static final double PLAINLY_FEWER = 2.5;

  private static final double LEAST_USUAL_SHARE = 0.002;

  /** The last 500 or so calls make the usual share. */
  private static final double KEEP = 0.998;

  private final double rise;
  private double errors = 0.1;
  private double calls = 15;
  private double score;

  /** How many errors have failed to come, had they come at half the usual share. */
  private double missing;

  /** Watches for errors among this share of the calls that would usually succeed. */
  Surge(double rise) {
    this.rise = rise;
  }

  double usualShare() {
    return Math.max(LEAST_USUAL_SHARE, errors / calls);
  }

  /** Counts a call that our own load cannot have made fail. */
  void countUsual(boolean failed) {
    errors = errors * KEEP + (failed ? 1 : 0);
    calls = calls * KEEP + 1;
  }

  /** Counts a call that it may have, and returns whether errors are surging. */
  boolean isSurgingAfter(boolean failed) {
    missing = Math.max(0, missing + usualShare() / 2 - (failed ? 1 : 0));
    if (missing > PLAINLY_FEWER) {
      errors /= 2;
      missing = 0;
    }
    double usual = usualShare();
    double likelier = failed ? 1 + rise * (1 - usual) / usual : 1 - rise;
    score = Math.clamp(score + Math.log(likelier), 0, ALARM);
    return score == ALARM;
  }

  void reset() {
    score = 0;
  }
}
