package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.route.Site;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.upstream.Billable;
import dev.llmbulkhead.core.upstream.Charge;
import org.jspecify.annotations.Nullable;

/** The ledger's view of one call: what it asks for and, once admitted, what it holds. */
public class Claim extends Billable {
  final ClassAccount account;
  final boolean high;

  private Kind kind;

  /** The tokens of the budget that it asks for. */
  long need;

  // What it holds.
  boolean holdsSlot;
  long held;
  boolean borrowedSlot;
  long borrowedTokens;
  @Nullable TenantAccount tenantAccount;
  @Nullable Charge charge;

  /** Its way to a deployment, if the bulkhead has any. */
  public @Nullable Trip trip;

  /** The call whose charge on the configured quota this attempt will take over. */
  @Nullable Claim prepaidBy;

  protected Claim(ClassAccount account, boolean high, @Nullable String tenant, Kind kind) {
    super(tenant);
    this.account = account;
    this.high = high;
    this.kind = kind;
  }

  @Override
  public final void reserve(Reservation reservation) {
    super.reserve(reservation);
    need = account.budgeted && kind.holdsCapacity() ? reservation.total() : 0;
  }

  public final void bypass() {
    kind = Kind.BYPASSED;
    need = 0;
  }

  /** Makes this an attempt of {@code call}. If that named an upstream, the attempt goes there. */
  public final void attempt(Claim call, boolean prepaid) {
    kind = Kind.ATTEMPT;
    need = 0;
    prepaidBy = prepaid ? call : null;
    follow(call);
  }

  /** Returns the deployment that it runs on or would go to, if the bulkhead has any. */
  public final @Nullable Site site() {
    return trip == null ? null : trip.site();
  }

  public final Kind kind() {
    return kind;
  }

  public final boolean isPrepaid() {
    return prepaidBy != null;
  }

  public final ClassAccount account() {
    return account;
  }

  public final boolean isHighPriority() {
    return high;
  }

  public final long need() {
    return need;
  }

  public final long held() {
    return held;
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
