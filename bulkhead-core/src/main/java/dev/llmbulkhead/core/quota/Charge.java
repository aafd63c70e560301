package dev.llmbulkhead.core.quota;

import dev.llmbulkhead.Reservation;

/** What one call took from the quota: the ticket with which it is later settled. */
public final class Charge {
  final Reservation need;

  Charge(Reservation need) {
    this.need = need;
  }
}
