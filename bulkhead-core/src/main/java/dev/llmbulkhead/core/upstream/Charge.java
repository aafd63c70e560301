package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.learn.Learner;
import dev.llmbulkhead.core.upstream.learn.Send;
import dev.llmbulkhead.shared.QuotaCost;

/** What one call took from the quota, with which it is later settled. */
public final class Charge {
  final Reservation need;

  /** What it was charged up front. */
  final QuotaCost price;

  /** Whether the configured rates were charged, and when. A bypassed call spends none of them. */
  final boolean booked;

  final long edition;
  final long time;

  /** What it has cost so far. */
  QuotaCost paid;

  Upstream upstream;

  /** The one that knows of the send. After a reset, the upstream has another. */
  Learner learner;

  Send send;
  boolean turnedAway;
  boolean ended;

  Charge(
      Reservation need,
      QuotaCost price,
      boolean booked,
      long edition,
      long time,
      Upstream upstream,
      Send send) {
    this.need = need;
    this.price = price;
    this.booked = booked;
    this.edition = edition;
    this.time = time;
    this.paid = price;
    this.upstream = upstream;
    this.learner = upstream.learner;
    this.send = send;
  }

  public QuotaCost price() {
    return price;
  }

  public Upstream upstream() {
    return upstream;
  }
}
