package dev.llmbulkhead.limits;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.SpendLimit;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * The limits of one admission class. A floor is kept for the class even while it is idle. Above its
 * floor a class borrows from what no floor protects, up to its ceiling.
 *
 * {@snippet :
 * ClassLimits chat = ClassLimits.none().withSlotFloor(4).withTokenFloor(50_000).withWeight(3);
 * }
 *
 * <p>A floor is at most its ceiling, the floors sum to at most the bulkhead's limit, and token
 * limits need a budget. With shared limits, a floor is kept from the other classes of its own
 * replica only. To keep tokens free everywhere, use the high-priority reserve.
 *
 * @param slotFloor slots kept for this class
 * @param slotCeiling the most slots that it may hold
 * @param tokenFloor tokens kept for this class
 * @param tokenCeiling the most tokens that it may hold
 * @param weight its share beside other classes in a fair queue, from 1 to 10,000
 * @param tenantSlots the most slots that each of its tenants may hold
 * @param tenantTokens the most tokens that each of its tenants may hold
 * @param allowances what each of its tenants, and the class as a whole, may use over time
 */
public record ClassLimits(
    int slotFloor,
    OptionalInt slotCeiling,
    long tokenFloor,
    OptionalLong tokenCeiling,
    int weight,
    OptionalInt tenantSlots,
    OptionalLong tenantTokens,
    Allowances allowances) {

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
    if (!allowances.byTenant().isEmpty()) {
      throw Checks.invalid("a class's byTenant", "set", "empty: set it on the bulkhead");
    }
  }

  /** Makes limits with no allowances. */
  public ClassLimits(
      int slotFloor,
      OptionalInt slotCeiling,
      long tokenFloor,
      OptionalLong tokenCeiling,
      int weight,
      OptionalInt tenantSlots,
      OptionalLong tenantTokens) {
    this(
        slotFloor,
        slotCeiling,
        tokenFloor,
        tokenCeiling,
        weight,
        tenantSlots,
        tenantTokens,
        Allowances.none());
  }

  /** Returns limits with no floor, ceiling or tenant cap, and a weight of 1. */
  public static ClassLimits none() {
    return NONE;
  }

  /** Returns a copy that keeps {@code slots} for this class. */
  public ClassLimits withSlotFloor(int slots) {
    return edit(draft -> draft.slotFloor = slots);
  }

  /** Returns a copy that holds at most {@code slots}. */
  public ClassLimits withSlotCeiling(int slots) {
    return edit(draft -> draft.slotCeiling = OptionalInt.of(slots));
  }

  /** Returns a copy that keeps {@code tokens} for this class. It needs a budget. */
  public ClassLimits withTokenFloor(long tokens) {
    return edit(draft -> draft.tokenFloor = tokens);
  }

  /** Returns a copy that holds at most {@code tokens}. It needs a budget. */
  public ClassLimits withTokenCeiling(long tokens) {
    return edit(draft -> draft.tokenCeiling = OptionalLong.of(tokens));
  }

  /** Returns a copy with another share of a fair queue. */
  public ClassLimits withWeight(int weight) {
    return edit(draft -> draft.weight = weight);
  }

  /** Returns a copy that caps each tenant's slots. Calls with no tenant count as one tenant. */
  public ClassLimits withTenantSlots(int slots) {
    return edit(draft -> draft.tenantSlots = OptionalInt.of(slots));
  }

  /** Returns a copy that caps each tenant's tokens. It needs a budget. */
  public ClassLimits withTenantTokens(long tokens) {
    return edit(draft -> draft.tenantTokens = OptionalLong.of(tokens));
  }

  /** Returns a copy that gives each tenant this quota, in place of the bulkhead's for tenants. */
  public ClassLimits withTenantQuota(Quota quota) {
    return withAllowances(allowances.withTenantQuota(quota));
  }

  /** Returns a copy that gives each tenant these spend limits, in place of the bulkhead's. */
  public ClassLimits withTenantSpend(SpendLimit... limits) {
    return withAllowances(allowances.withTenantSpend(limits));
  }

  /** Returns a copy with a quota for all calls of the class together. */
  public ClassLimits withQuota(Quota quota) {
    return withAllowances(allowances.withQuota(quota));
  }

  /** Returns a copy with spend limits for all calls of the class together. */
  public ClassLimits withSpend(SpendLimit... limits) {
    return withAllowances(allowances.withSpend(limits));
  }

  /** Returns a copy with other allowances. */
  public ClassLimits withAllowances(Allowances allowances) {
    return edit(draft -> draft.allowances = allowances);
  }

  private ClassLimits edit(Consumer<Draft> change) {
    var draft = new Draft();
    change.accept(draft);
    return new ClassLimits(
        draft.slotFloor,
        draft.slotCeiling,
        draft.tokenFloor,
        draft.tokenCeiling,
        draft.weight,
        draft.tenantSlots,
        draft.tenantTokens,
        draft.allowances);
  }

  private final class Draft {
    int slotFloor = slotFloor();
    OptionalInt slotCeiling = slotCeiling();
    long tokenFloor = tokenFloor();
    OptionalLong tokenCeiling = tokenCeiling();
    int weight = weight();
    OptionalInt tenantSlots = tenantSlots();
    OptionalLong tenantTokens = tenantTokens();
    Allowances allowances = allowances();
  }
}
