package dev.llmbulkhead.core.upstream.capacity;

import dev.llmbulkhead.core.rate.Nanos;
import org.jspecify.annotations.Nullable;

/** One call as its upstream's {@link AdaptiveLimit} sees it. */
public final class Flight {
  private final AdaptiveLimit owner;
  final long sentAt;

  /** The calls in flight, this one included. */
  final int inFlight;

  final long estimatedInput;

  // The calls that were sent just before and after it. They are let go when it ends.
  @Nullable Flight before;
  @Nullable Flight after;

  /** When its first output came, once it has. */
  @Nullable Timing timing;

  Flight(AdaptiveLimit owner, long sentAt, int inFlight, long estimatedInput) {
    this.owner = owner;
    this.sentAt = sentAt;
    this.inFlight = inFlight;
    this.estimatedInput = estimatedInput;
  }

  double age(long now) {
    return (double) (now - sentAt) / Nanos.SECOND;
  }

  /** Returns the limit that knows of it. After a reset, its upstream has another. */
  public AdaptiveLimit owner() {
    return owner;
  }
}
