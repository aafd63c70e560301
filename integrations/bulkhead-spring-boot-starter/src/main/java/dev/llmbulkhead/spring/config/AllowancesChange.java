package dev.llmbulkhead.spring.config;

import dev.llmbulkhead.usage.Allowances;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * New allowances for a bulkhead or a class, as {@link AllowanceText} reads them. A list that is
 * null changes nothing.
 */
public record AllowancesChange(
    @Nullable List<String> tenantQuota,
    @Nullable List<String> tenantSpend,
    @Nullable List<String> quota,
    @Nullable List<String> spend) {

  /** Changes nothing. */
  public static final AllowancesChange NONE = new AllowancesChange(null, null, null, null);

  /** Returns {@code allowances} with the limits that are set here. */
  public Allowances applyTo(Allowances allowances) {
    return new Allowances(
        AllowanceText.replace(allowances.eachTenant(), "tenant", tenantQuota, tenantSpend),
        allowances.byTenant(),
        AllowanceText.replace(allowances.total(), "", quota, spend));
  }
}
