package dev.llmbulkhead.core.upstream.learn;

/** Some calls, and how many of them failed. */
final class ErrorCount {
  /** Of counts that are added up for ever, the last 400 or so calls matter. */
  private static final double KEEP = 0.9975;

  private double errors;
  private double calls;

  void add(boolean failed) {
    add(failed ? 1 : 0, 1);
  }

  void add(ErrorCount other) {
    add(other.errors, other.calls);
  }

  private void add(double moreErrors, double moreCalls) {
    double keep = moreCalls == 1 ? KEEP : Math.pow(KEEP, moreCalls);
    errors = errors * keep + moreErrors;
    calls = calls * keep + moreCalls;
  }

  void clear() {
    errors = 0;
    calls = 0;
  }

  /** Returns the share that failed, had there been ten more calls with this share of errors. */
  double share(double presumed) {
    return (errors + 10 * presumed) / (calls + 10);
  }
}
