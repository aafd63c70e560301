package dev.llmbulkhead.limits;

import dev.llmbulkhead.spi.Checks;
import java.util.OptionalInt;
import java.util.OptionalLong;

/**
 * The limits of one admission class. A floor is kept for the class even while it is idle. Above its
 * floor a class borrows from what no floor protects, up to its ceiling.
 *
 * {@snippet :
 * ClassLimits chat = ClassLimits.none().withSlotFloor(4).withTokenFloor(50_000).withWeight(3);
 * }
 *
 * @param slotFloor slots kept for this class
 * @param slotCeiling the most slots that it may hold
 * @param tokenFloor tokens kept for this class
 * @param tokenCeiling the most tokens that it may hold
 * @param weight its share beside other classes in a fair queue, from 1 to 10,000
 * @param tenantSlots the most slots that each of its tenants may hold
 * @param tenantTokens the most tokens that each of its tenants may hold
 */
public record ClassLimits(
    int slotFloor,
    OptionalInt slotCeiling,
    long tokenFloor,
    OptionalLong tokenCeiling,
    int weight,
    OptionalInt tenantSlots,
    OptionalLong tenantTokens) {

  private static final ClassLimits NONE =
      new ClassLimits(
          0,
          OptionalInt.empty(),
          0,
          OptionalLong.empty(),
          1,
          OptionalInt.empty(),
          OptionalLong.empty());

  /** Checks each figure. */
  public ClassLimits {
    Checks.atLeast("slotFloor", slotFloor, 0);
    Checks.atLeast("slotCeiling", slotCeiling.orElse(0), 0);
    Checks.tokens("tokenFloor", tokenFloor);
    Checks.tokens("tokenCeiling", tokenCeiling.orElse(0));
    if (weight < 1 || weight > 10_000) {
      throw Checks.invalid("weight", weight, "from 1 to 10,000");
    }
    Checks.atLeast("tenantSlots", tenantSlots.orElse(0), 0);
    Checks.tokens("tenantTokens", tenantTokens.orElse(0));
  }

  /** Returns limits with no floor, ceiling or tenant cap, and a weight of 1. */
  public static ClassLimits none() {
    return NONE;
  }

  /** Returns a copy that keeps {@code slots} for this class. */
  public ClassLimits withSlotFloor(int slots) {
    return new ClassLimits(
        slots, slotCeiling, tokenFloor, tokenCeiling, weight, tenantSlots, tenantTokens);
  }

  /** Returns a copy that holds at most {@code slots}. */
  public ClassLimits withSlotCeiling(int slots) {
    return new ClassLimits(
        slotFloor,
        OptionalInt.of(slots),
        tokenFloor,
        tokenCeiling,
        weight,
        tenantSlots,
        tenantTokens);
  }

  /** Returns a copy that keeps {@code tokens} for this class. It needs a budget. */
  public ClassLimits withTokenFloor(long tokens) {
    return new ClassLimits(
        slotFloor, slotCeiling, tokens, tokenCeiling, weight, tenantSlots, tenantTokens);
  }

  /** Returns a copy that holds at most {@code tokens}. It needs a budget. */
  public ClassLimits withTokenCeiling(long tokens) {
    return new ClassLimits(
        slotFloor,
        slotCeiling,
        tokenFloor,
        OptionalLong.of(tokens),
        weight,
        tenantSlots,
        tenantTokens);
  }

  /** Returns a copy with another share of a fair queue. */
  public ClassLimits withWeight(int weight) {
    return new ClassLimits(
        slotFloor, slotCeiling, tokenFloor, tokenCeiling, weight, tenantSlots, tenantTokens);
  }

  /** Returns a copy that caps each tenant's slots. Calls with no tenant count as one tenant. */
  public ClassLimits withTenantSlots(int slots) {
    return new ClassLimits(
        slotFloor,
        slotCeiling,
        tokenFloor,
        tokenCeiling,
        weight,
        OptionalInt.of(slots),
        tenantTokens);
  }

  /** Returns a copy that caps each tenant's tokens. It needs a budget. */
  public ClassLimits withTenantTokens(long tokens) {
    return new ClassLimits(
        slotFloor,
        slotCeiling,
        tokenFloor,
        tokenCeiling,
        weight,
        tenantSlots,
        OptionalLong.of(tokens));
  }
}
