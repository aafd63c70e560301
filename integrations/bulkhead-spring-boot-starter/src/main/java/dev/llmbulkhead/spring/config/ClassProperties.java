package dev.llmbulkhead.spring.config;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.limits.ClassLimits;
import java.util.List;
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
 * @param tenantQuota Each of its tenants' requests and tokens, such as "1M tokens per day".
 * @param tenantSpend Each of its tenants' money, such as "25 per month".
 * @param quota The requests and tokens of all its calls together.
 * @param spend The money of all its calls together.
 */
@ConfigurationPropertiesSource
public record ClassProperties(
    @Nullable Integer slotFloor,
    @Nullable Integer slotCeiling,
    @Nullable Long tokenFloor,
    @Nullable Long tokenCeiling,
    @Nullable Integer weight,
    @Nullable Integer tenantSlots,
    @Nullable Long tenantTokens,
    @Nullable List<String> tenantQuota,
    @Nullable List<String> tenantSpend,
    @Nullable List<String> quota,
    @Nullable List<String> spend) {

  /** A class that sets nothing. */
  public static final ClassProperties NONE =
      new ClassProperties(null, null, null, null, null, null, null, null, null, null, null);

  /** Returns {@code limits} with the figures that are set here. */
  public ClassLimits applyTo(ClassLimits limits) {
    limits = with(limits, slotFloor, ClassLimits::withSlotFloor);
    limits = with(limits, slotCeiling, ClassLimits::withSlotCeiling);
    limits = with(limits, tokenFloor, ClassLimits::withTokenFloor);
    limits = with(limits, tokenCeiling, ClassLimits::withTokenCeiling);
    limits = with(limits, weight, ClassLimits::withWeight);
    limits = with(limits, tenantSlots, ClassLimits::withTenantSlots);
    limits = with(limits, tenantTokens, ClassLimits::withTenantTokens);
    return limits.withAllowances(
        new AllowancesChange(tenantQuota, tenantSpend, quota, spend).applyTo(limits.allowances()));
  }
}
