package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.capacity.Flight;
import dev.llmbulkhead.core.upstream.learn.Learner;
import dev.llmbulkhead.core.upstream.learn.Send;
import dev.llmbulkhead.shared.QuotaCost;
import org.jspecify.annotations.Nullable;

/** What one call took from the quota, with which it is later settled. */
public final class Charge {
  final Reservation need;

  /** What it was charged up front, with the input as the provider has since stated it. */
  QuotaCost price;

  /** How far that statement has changed the price, as its learner knows. */
  QuotaCost restated = QuotaCost.NONE;

  boolean stated;

  // The share of its prompt that was known to be cached, and the tokens taken off its price.
  double known;
  long cached;

  /** The cached tokens that the provider may have been holding when it arrived, its own too. */
  long deposits;

  /** What its reply said was gone of the limit that counts input. */
  long spentOnArrival = Long.MAX_VALUE;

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

  /** The send as an adaptive limit knows it, if there is one. */
  @Nullable Flight flight;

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
