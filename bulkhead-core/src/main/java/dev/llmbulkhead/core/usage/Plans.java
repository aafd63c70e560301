package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.store.Counter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Which caps apply to whom, under one revision of the limits. */
final class Plans {
  final Account whole;
  final List<Cap> total;
  final boolean isEmpty;

  private final Map<@Nullable String, Plan> byClass = new HashMap<>();
  private final Map<String, List<Cap>> byTenant = new HashMap<>();
  private final Plan usual;

  /** The caps of one class. Its account is null if the bulkhead has no classes. */
  record Plan(@Nullable Account account, List<Cap> eachTenant, List<Cap> total) {}

  Plans(Limits limits, String usageName, @Nullable String defaultClass) {
    whole = Account.bulkhead(usageName);
    Allowances own = limits.allowances();
    total = caps(own.total());
    List<Cap> eachTenant = caps(own.eachTenant());
    own.byTenant().forEach((tenant, allowances) -> byTenant.put(tenant, caps(allowances)));
    limits
        .classes()
        .forEach(
            (name, of) ->
                byClass.put(
                    name,
                    new Plan(
                        Account.admissionClass(name),
                        overlay(eachTenant, caps(of.allowances().eachTenant())),
                        caps(of.allowances().total()))));
    usual = byClass.getOrDefault(defaultClass, new Plan(null, eachTenant, List.of()));
    isEmpty = LimitRules.allowances(limits).findAny().isEmpty();
  }

  List<Cap> caps(List<Allowance> allowances) {
    return allowances.stream().map(limit -> Cap.of(limit, whole.name())).toList();
  }

  /** Returns a class's plan, or the default class's if this bulkhead has none of that name. */
  Plan of(@Nullable String className) {
    return className == null ? usual : byClass.getOrDefault(className, usual);
  }

  /** Returns a tenant's caps, given the limits that the store has for it. */
  List<Cap> ofTenant(String tenant, Plan plan, Map<Counter, Long> ownLimits) {
    List<Cap> configured = byTenant.isEmpty() ? null : byTenant.get(tenant);
    List<Cap> caps = configured == null ? plan.eachTenant : overlay(plan.eachTenant, configured);
    if (ownLimits.isEmpty()) {
      return caps;
    }
    return overlay(
        caps,
        ownLimits.entrySet().stream()
            .map(own -> new Cap(own.getKey(), own.getValue()))
            .filter(cap -> countsOn(cap.counter))
            .sorted(Comparator.comparing(cap -> cap.counter.key()))
            .toList());
  }

  /** Returns whether a counter is of this bulkhead, and not only of another in the same store. */
  boolean countsOn(Counter counter) {
    return counter.unit() == Unit.MONEY || counter.scope().equals(whole.name());
  }

  /** Returns every cap that is configured for any tenant. */
  Stream<Cap> ofTenants() {
    Stream<List<Cap>> ofClasses = byClass.values().stream().map(Plan::eachTenant);
    return Stream.of(Stream.of(usual.eachTenant), ofClasses, byTenant.values().stream())
        .flatMap(lists -> lists)
        .flatMap(List::stream);
  }

  /** Returns the bulkhead and those of its classes that have caps as a whole. */
  List<Account> accountsWithTotals() {
    return Stream.concat(Stream.of(new Plan(whole, List.of(), total)), byClass.values().stream())
        .filter(plan -> !plan.total.isEmpty())
        .flatMap(plan -> Stream.ofNullable(plan.account))
        .toList();
  }

  /** A quota replaces a quota and spend limits replace spend limits, each as a whole. */
  private static List<Cap> overlay(List<Cap> base, List<Cap> over) {
    var caps = new ArrayList<>(base);
    for (Cap cap : over) {
      caps.removeIf(replaced -> replaced.isMoney() == cap.isMoney());
    }
    caps.addAll(over);
    return caps;
  }
}
