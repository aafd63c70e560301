package dev.llmbulkhead.core.upstream.learn;

/**
 * Tells a surge of errors from those that come anyway. It is Page's cumulative sum: the log of how
 * much likelier the latest calls are under a raised share of errors than under the usual one.
 */
final class Surge {
  private final double alarm;
  private double score;

  /** Makes one that is sure of a surge at these log odds. */
  Surge(double alarm) {
    this.alarm = alarm;
  }

  /** Counts a call, and returns whether errors are well above the usual share. */
  boolean isSurgingAfter(boolean failed, double usual) {
    if (isCalm() && !failed) {
      return false;
    }
    // The usual share is only roughly known, so the more errors are usual, the more are needed.
    double more = Math.min(0.04 + 1.5 * usual, 0.6);
    score =
        Math.clamp(score + Math.log(failed ? 1 + more * (1 - usual) / usual : 1 - more), 0, alarm);
    return score == alarm;
  }

  /** Returns whether no recent error is under suspicion. */
  boolean isCalm() {
    return score == 0;
  }

  void reset() {
    score = 0;
  }
}
