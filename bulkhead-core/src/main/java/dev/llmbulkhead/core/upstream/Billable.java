package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.request.Prefixes;
import org.jspecify.annotations.Nullable;

/** What the quota needs to know of a call. */
public class Billable {
  private static final Reservation UNKNOWN = Reservation.of(0, 0);

  final @Nullable String tenant;
  private @Nullable Reservation reservation;
  Leeway leeway = Leeway.NONE;

  /** Where the call goes, or null if it names no upstream. */
  @Nullable Upstream upstream;

  /** The digests of its prompt, if a cache could make it cheaper. */
  @Nullable Prefixes prompt;

  /** The most of its input that has been thought cached. A waiter must not outgrow its quota. */
  long mostCached;

  protected Billable(@Nullable String tenant) {
    this.tenant = tenant;
  }

  /** Sets the reservation, which is left unknown for as long as nothing uses it. */
  public void reserve(Reservation reservation) {
    this.reservation = reservation;
  }

  public final void beginsWith(Prefixes prompt) {
    this.prompt = prompt;
  }

  public final boolean hasReservation() {
    return reservation != null;
  }

  /** Returns the reservation, or zeros if it was never worked out. */
  public final Reservation reserved() {
    return reservation == null ? UNKNOWN : reservation;
  }

  /** Returns the call's model if its reserved output is only the bulkhead's default, else null. */
  public @Nullable String uncappedModel() {
    return null;
  }

  /** Returns whether a running call is blocked until this one has run. */
  public boolean isNested() {
    return false;
  }

  public final @Nullable String tenantName() {
    return tenant;
  }

  public final Leeway leeway() {
    return leeway;
  }

  public final void allow(Leeway leeway) {
    this.leeway = leeway;
  }

  public final void sendTo(Upstream upstream) {
    this.upstream = upstream;
  }

  /** Sends this where {@code call} goes, if that named an upstream. */
  protected final void follow(Billable call) {
    upstream = call.upstream != null ? call.upstream : upstream;
  }
}
