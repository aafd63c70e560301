package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.quota.Meter;

/** An amount on one meter that calls spend and time brings back. */
abstract class Allowance {
  final Meter meter;

  Allowance(Meter meter) {
    this.meter = meter;
  }

  /** Returns the most that is ever available. */
  abstract double capacity();

  /** Returns what could be spent now; negative in debt. */
  abstract double available(long now);

  /** Returns the time until {@code level} is available, if nothing more is booked. */
  abstract long waitFor(double level, long now);

  /** Returns the time until this holds nothing back any more. */
  long timeLeft(long now) {
    return Nanos.FOREVER;
  }

  /** Books a charge, or a later change to it, of the call that was stamped {@code sent}. */
  abstract void book(long amount, Stamp sent, long now);

  /** Takes back the charge of a call that the provider never counted. */
  void cancel(long amount, Stamp sent, long now) {
    book(-amount, sent, now);
  }

  /**
   * Returns the level at which a call may start. One that costs more than the capacity starts when
   * the allowance is full, and leaves debt.
   *
   * @param spare what should be left over after the call
   */
  final double levelFor(long cost, double spare) {
    double capacity = capacity();
    return Math.min(cost + Math.min(spare, capacity / 2), capacity);
  }
}
