package dev.llmbulkhead.core.rate;

/** An amount that calls spend and time brings back. */
public sealed interface Allowance permits Bucket, SlidingWindow {
  /** Returns the most that is ever available. */
  double capacity();

  /** Returns what comes back in each {@link #span}. */
  double amount();

  /** Returns the nanoseconds in which the {@link #amount} comes back. */
  long span();

  /** Returns what could be spent now; negative in debt. */
  double available(long now);

  /** Returns the time until {@code level} is available, if nothing more is booked. */
  long waitFor(double level, long now);

  /** Books a charge, or a later change to the charge that was booked at {@code chargedAt}. */
  void book(double amount, long chargedAt, long now);

  /** Forgives charges until {@code level} is available. */
  void raiseTo(double level, long now);

  /**
   * Returns the level at which a call may start. One that costs more than the capacity starts when
   * the allowance is full, and leaves debt.
   *
   * @param spare what should be left over after the call
   */
  default double levelFor(double cost, double spare) {
    double capacity = capacity();
    return Math.min(cost + Math.min(spare, capacity / 2), capacity);
  }
}
