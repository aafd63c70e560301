package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.limits.ClassLimits;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationPropertiesSource;

/**
 * One admission class.
 *
 * @param slotFloor Slots kept for this class.
 * @param slotCeiling The most slots that it may hold.
 * @param tokenFloor Tokens kept for this class.
 * @param tokenCeiling The most tokens that it may hold.
 * @param weight Its share beside other classes in a fair queue. By default, 1.
 * @param tenantSlots The most slots that each of its tenants may hold.
 * @param tenantTokens The most tokens that each of its tenants may hold.
 */
@ConfigurationPropertiesSource
public record ClassProperties(
    @Nullable Integer slotFloor,
    @Nullable Integer slotCeiling,
    @Nullable Long tokenFloor,
    @Nullable Long tokenCeiling,
    @Nullable Integer weight,
    @Nullable Integer tenantSlots,
    @Nullable Long tenantTokens) {

  /** A class that sets nothing. */
  public static final ClassProperties NONE =
      new ClassProperties(null, null, null, null, null, null, null);

  /** Returns {@code limits} with the figures that are set here. */
  public ClassLimits applyTo(ClassLimits limits) {
    limits = with(limits, slotFloor, ClassLimits::withSlotFloor);
    limits = with(limits, slotCeiling, ClassLimits::withSlotCeiling);
    limits = with(limits, tokenFloor, ClassLimits::withTokenFloor);
    limits = with(limits, tokenCeiling, ClassLimits::withTokenCeiling);
    limits = with(limits, weight, ClassLimits::withWeight);
    limits = with(limits, tenantSlots, ClassLimits::withTenantSlots);
    return with(limits, tenantTokens, ClassLimits::withTenantTokens);
  }
}
