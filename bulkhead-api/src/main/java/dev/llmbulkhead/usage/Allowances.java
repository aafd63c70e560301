package dev.llmbulkhead.usage;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spi.Checks;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The limits on use over time of a bulkhead, or of one of its classes. A call must fit them all.
 *
 * <p>A tenant's quota and its spend limits are each taken from the first of these that sets any:
 * what {@link Usage} has stored for it, {@code byTenant}, its class, and the bulkhead.
 *
 * @param eachTenant what every tenant may use; calls with no tenant count as the tenant ""
 * @param byTenant what single tenants may use instead; only a bulkhead has these
 * @param total what all calls of the bulkhead or class may use together
 */
public record Allowances(
    List<Allowance> eachTenant, Map<String, List<Allowance>> byTenant, List<Allowance> total) {
  private static final Comparator<Allowance> ORDER =
      Comparator.comparing(Allowance::unit)
          .thenComparing(limit -> limit.cycle().length())
          .thenComparing(limit -> limit.cycle().toString());
  private static final Allowances NONE = new Allowances(List.of(), Map.of(), List.of());

  /** Copies and sorts the lists, and checks that none has two limits of one unit and cycle. */
  public Allowances {
    eachTenant = sorted(eachTenant);
    total = sorted(total);
    var copy = new TreeMap<String, List<Allowance>>();
    byTenant.forEach((tenant, own) -> copy.put(tenant, sorted(own)));
    copy.values().removeIf(List::isEmpty);
    byTenant = Collections.unmodifiableMap(copy);
  }

  private static List<Allowance> sorted(List<Allowance> limits) {
    var distinct = new TreeSet<>(ORDER);
    distinct.addAll(limits);
    if (distinct.size() < limits.size()) {
      throw Checks.invalid("the list of limits", limits, "at most one for each unit and cycle");
    }
    return List.copyOf(distinct);
  }

  /** Returns no limits. */
  public static Allowances none() {
    return NONE;
  }

  /** Returns a copy with another quota for each tenant. */
  public Allowances withTenantQuota(Quota quota) {
    return new Allowances(replace(eachTenant, quota), byTenant, total);
  }

  /** Returns a copy with other spend limits for each tenant. */
  public Allowances withTenantSpend(SpendLimit... limits) {
    return new Allowances(replace(eachTenant, limits), byTenant, total);
  }

  /** Returns a copy with another quota for one tenant. */
  public Allowances withTenantQuota(String tenant, Quota quota) {
    return withTenant(tenant, replace(byTenant.getOrDefault(tenant, List.of()), quota));
  }

  /** Returns a copy with other spend limits for one tenant. */
  public Allowances withTenantSpend(String tenant, SpendLimit... limits) {
    return withTenant(tenant, replace(byTenant.getOrDefault(tenant, List.of()), limits));
  }

  /** Returns a copy with another quota for all calls together. */
  public Allowances withQuota(Quota quota) {
    return new Allowances(eachTenant, byTenant, replace(total, quota));
  }

  /** Returns a copy with other spend limits for all calls together. */
  public Allowances withSpend(SpendLimit... limits) {
    return new Allowances(eachTenant, byTenant, replace(total, limits));
  }

  /** Returns all the limits that are set, whoever they are for. */
  public Stream<Allowance> all() {
    return Stream.concat(Stream.of(eachTenant, total), byTenant.values().stream())
        .flatMap(List::stream);
  }

  private Allowances withTenant(String tenant, List<Allowance> own) {
    var edited = new HashMap<>(byTenant);
    edited.put(tenant, own);
    return new Allowances(eachTenant, edited, total);
  }

  private static List<Allowance> replace(List<Allowance> limits, Quota quota) {
    return Stream.concat(
            limits.stream().filter(limit -> limit.unit() == Unit.MONEY),
            Allowance.of(quota).stream())
        .toList();
  }

  private static List<Allowance> replace(List<Allowance> limits, SpendLimit[] spend) {
    return Stream.concat(
            limits.stream().filter(limit -> limit.unit() != Unit.MONEY),
            Allowance.of(spend).stream())
        .toList();
  }
}
