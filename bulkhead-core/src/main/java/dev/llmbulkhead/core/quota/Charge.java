package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.quota.Meter;

/** What one call took from the quota: the ticket with which it is later settled. */
public final class Charge {
  final Reservation need;
  final Stamp stamp;

  /** The tokens held, which differ from the reservation where there is a {@link Forecast}. */
  final long input;

  final long output;

  /** Whether it has been settled or undone. */
  boolean ended;

  /** Whether what it finally costs is no longer what it was charged up front. */
  boolean repriced;

  /** Whether the provider turned the call away. */
  boolean failed;

  Charge(Reservation need, Stamp stamp, long input, long output) {
    this.need = need;
    this.stamp = stamp;
    this.input = input;
    this.output = output;
  }

  /** Returns what it was charged up front, on each meter. */
  Amounts costs() {
    Amounts costs = new Amounts();
    costs.requests = 1;
    costs.tokens = cost(Meter.TOKENS);
    costs.input = input;
    costs.output = output;
    return costs;
  }

  /** Returns what it was charged up front. */
  long cost(Meter meter) {
    return stamp.rule.upFront(meter, input, output);
  }
}
