package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.upstream.Billable;
import dev.llmbulkhead.core.upstream.Charge;
import dev.llmbulkhead.core.upstream.Upstream;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import org.jspecify.annotations.Nullable;

/** The ledger's view of one call: what it asks for and, once admitted, what it holds. */
public class Claim implements Billable {
  private static final Reservation UNKNOWN = Reservation.of(0, 0);

  final ClassAccount account;
  final boolean high;
  private final @Nullable String tenant;
  private Kind kind;
  private @Nullable Reservation reservation;
  private Leeway leeway = Leeway.NONE;
  @Nullable Upstream upstream;

  /** The tokens of the budget that it asks for. */
  long need;

  // What it holds.
  boolean holdsSlot;
  long held;
  boolean borrowedSlot;
  long borrowedTokens;
  @Nullable TenantAccount tenantAccount;
  @Nullable Charge charge;

  /** The call whose charge on the configured quota this attempt will take over. */
  @Nullable Claim prepaidBy;

  protected Claim(ClassAccount account, boolean high, @Nullable String tenant, Kind kind) {
    this.account = account;
    this.high = high;
    this.tenant = tenant;
    this.kind = kind;
  }

  /** Sets the reservation, which is left unknown for as long as nothing uses it. */
  public final void reserve(Reservation reservation) {
    this.reservation = reservation;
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
    upstream = call.upstream != null ? call.upstream : upstream;
  }

  public final Kind kind() {
    return kind;
  }

  public final boolean isPrepaid() {
    return prepaidBy != null;
  }

  @Override
  public boolean hasDefaultCap() {
    return false;
  }

  @Override
  public String model() {
    return "";
  }

  @Override
  public boolean isNested() {
    return false;
  }

  public final boolean hasReservation() {
    return reservation != null;
  }

  /** Returns the reservation, or zeros if it was never worked out. */
  @Override
  public final Reservation reserved() {
    return reservation == null ? UNKNOWN : reservation;
  }

  @Override
  public final @Nullable String tenantName() {
    return tenant;
  }

  @Override
  public final Leeway leeway() {
    return leeway;
  }

  public final void allow(Leeway leeway) {
    this.leeway = leeway;
  }

  @Override
  public final @Nullable Upstream upstream() {
    return upstream;
  }

  public final void sendTo(Upstream upstream) {
    this.upstream = upstream;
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
