package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.quota.Charge;
import org.jspecify.annotations.Nullable;

/** The ledger's view of one call: what it asks for and, once admitted, what it holds. */
public abstract class Claim {
  private static final Reservation UNKNOWN = Reservation.of(0, 0);

  final ClassAccount account;
  final boolean high;

  private @Nullable Reservation reservation;

  /** The tokens needed before admission, and the tokens held after it. */
  long tokens;

  long borrowedTokens;
  boolean borrowedSlot;
  boolean holdsSlot;
  boolean quotaOnly;
  @Nullable TenantAccount tenantAccount;
  @Nullable Charge charge;

  protected Claim(ClassAccount account, Priority priority) {
    this.account = account;
    this.high = priority == Priority.HIGH;
  }

  /** Sets the reservation, which is left unknown for as long as nothing uses it. */
  public final void reserve(Reservation reservation) {
    this.reservation = reservation;
    if (account.budgeted && !quotaOnly) {
      tokens = reservation.total();
    }
  }

  /** Makes this a claim on no slot and no tokens: an attempt of another call, or a bypassed one. */
  public final void askForQuotaOnly() {
    quotaOnly = true;
    tokens = 0;
  }

  /** Takes over the quota charge that {@code other} has paid. */
  public final void inheritCharge(Claim other) {
    charge = other.charge;
    other.charge = null;
  }

  /** Returns whether the reserved output is only the bulkhead's default, and not in the request. */
  public boolean hasDefaultCap() {
    return false;
  }

  public final boolean hasReservation() {
    return reservation != null;
  }

  /** Returns the reservation, or zeros if it was never worked out. */
  public final Reservation reserved() {
    return reservation == null ? UNKNOWN : reservation;
  }

  public final ClassAccount account() {
    return account;
  }

  public final boolean isHighPriority() {
    return high;
  }

  public final boolean isQuotaOnly() {
    return quotaOnly;
  }

  /** Returns the tenant, or null if the call named none. */
  public abstract @Nullable String tenantName();

  public final long tokens() {
    return tokens;
  }

  public final boolean holdsSlot() {
    return holdsSlot;
  }

  public final @Nullable Charge charge() {
    return charge;
  }

  public final boolean borrowedSlot() {
    return borrowedSlot;
  }

  public final long borrowedTokens() {
    return borrowedTokens;
  }
}
