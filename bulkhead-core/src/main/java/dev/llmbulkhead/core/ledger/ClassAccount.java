package dev.llmbulkhead.core.ledger;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The limits and holdings of one admission class. A bulkhead without classes has a nameless one.
 */
public final class ClassAccount {
  final boolean budgeted;
  private final @Nullable String name;
  private final int index;
  private final Tally tally = new Tally();
  private final Map<@Nullable String, TenantAccount> tenants = new HashMap<>();
  private ClassLimits limits = ClassLimits.none();

  // The limits again, unboxed for the hot path.
  int slotFloor;
  int slotCeiling;
  long tokenFloor;
  long tokenCeiling;
  int tenantSlots;
  long tenantTokens;

  int slots;
  long tokens;

  ClassAccount(@Nullable String name, int index, boolean budgeted) {
    this.name = name;
    this.index = index;
    this.budgeted = budgeted;
    apply(limits);
  }

  void apply(ClassLimits next) {
    limits = next;
    slotFloor = next.slotFloor();
    slotCeiling = next.slotCeiling().orElse(Integer.MAX_VALUE);
    tokenFloor = next.tokenFloor();
    tokenCeiling = next.tokenCeiling().orElse(Long.MAX_VALUE);
    tenantSlots = next.tenantSlots().orElse(Integer.MAX_VALUE);
    tenantTokens = next.tenantTokens().orElse(Long.MAX_VALUE);
  }

  /** Returns the ceiling of this class that {@code claim} would pass, if any. */
  public @Nullable Obstacle checkCeilings(Claim claim) {
    if (tokens + claim.need > tokenCeiling) {
      return Obstacle.CLASS_TOKENS;
    }
    return slots >= slotCeiling ? Obstacle.CLASS_SLOTS : null;
  }

  /** Returns the cap on its tenant that {@code claim} would pass, if any. */
  public @Nullable Obstacle checkTenant(Claim claim) {
    TenantAccount tenant = tenants.get(claim.tenantName());
    if ((tenant == null ? 0 : tenant.tokens) + claim.need > tenantTokens) {
      return Obstacle.TENANT_TOKENS;
    }
    return (tenant == null ? 0 : tenant.slots) >= tenantSlots ? Obstacle.TENANT_SLOTS : null;
  }

  /**
   * Tenants are followed even without a cap, so that one set later counts their calls. The calls
   * that name none count as one tenant.
   */
  void openTenant(Claim claim) {
    TenantAccount tenant = tenants.computeIfAbsent(claim.tenantName(), name -> new TenantAccount());
    tenant.calls++;
    claim.tenantAccount = tenant;
  }

  void closeTenant(Claim claim) {
    TenantAccount tenant = claim.tenantAccount;
    claim.tenantAccount = null;
    if (tenant != null && --tenant.calls == 0) {
      tenants.remove(claim.tenantName());
    }
  }

  /** Returns whether the next call would get a slot within the floor. */
  public boolean hasFloorSlot() {
    return slots < slotFloor;
  }

  public boolean hasTokenFloor() {
    return tokenFloor > 0;
  }

  /** Returns the part of {@code need} that the unused token floor does not cover. */
  public long tokensBeyondFloor(long need) {
    return Math.max(0, need - Math.max(0, tokenFloor - tokens));
  }

  boolean fitsTokenFloor(long need) {
    return tokenFloor > 0 && tokens + need <= tokenFloor;
  }

  int slotsAboveFloor(int change) {
    return Math.max(0, slots + change - slotFloor);
  }

  long tokensAboveFloor(long change) {
    return Math.max(0, tokens + change - tokenFloor);
  }

  public @Nullable String name() {
    return name;
  }

  public int index() {
    return index;
  }

  public int weight() {
    return limits.weight();
  }

  public Tally tally() {
    return tally;
  }

  /** Returns the limits and holdings, or empty for the nameless class. */
  public Optional<Capacity.ClassUse> use() {
    return name == null
        ? Optional.empty()
        : Optional.of(new Snapshots.ClassUse(name, limits, slots, tokens));
  }
}
