package dev.llmbulkhead.core.report;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.usage.Allowances;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;

/** Words the difference between two revisions of the limits. */
public final class LimitChanges {
  private final Map<String, Object> settings = new LinkedHashMap<>();

  /** Returns the rest of a sentence that begins with the bulkhead's name. */
  public static String between(Limits before, Limits after) {
    Map<String, Object> old = new LimitChanges(before).settings;
    Map<String, Object> now = new LimitChanges(after).settings;
    var names = new LinkedHashSet<>(old.keySet());
    names.addAll(now.keySet());
    var changes = new StringJoiner("; ").setEmptyValue("no figure changed");
    for (String name : names) {
      Object from = old.getOrDefault(name, "none");
      Object to = now.getOrDefault(name, "none");
      if (!from.equals(to)) {
        changes.add(name + " from " + from + " to " + to);
      }
    }
    if (!before.allowances().byTenant().equals(after.allowances().byTenant())) {
      changes.add("the allowances of single tenants");
    }
    return "now has revision " + after.revision() + " of its limits: " + changes;
  }

  private LimitChanges(Limits limits) {
    settings.put("maxConcurrent", limits.maxConcurrent());
    settings.put("maxQueue", limits.maxQueue());
    limits.tokenBudget().ifPresent(tokens -> settings.put("tokenBudget", tokens));
    settings.put("highPriorityReserve", limits.highPriorityReserve());
    add("", limits.quota());
    add("", limits.allowances());
    limits.classes().forEach((name, each) -> add("class '" + name + "' ", each));
    limits.deployments().forEach((name, each) -> add("deployment '" + name + "' ", each));
  }

  private void add(String owner, ClassLimits limits) {
    settings.put(owner + "slotFloor", limits.slotFloor());
    limits.slotCeiling().ifPresent(most -> settings.put(owner + "slotCeiling", most));
    settings.put(owner + "tokenFloor", limits.tokenFloor());
    limits.tokenCeiling().ifPresent(most -> settings.put(owner + "tokenCeiling", most));
    settings.put(owner + "weight", limits.weight());
    limits.tenantSlots().ifPresent(most -> settings.put(owner + "tenantSlots", most));
    limits.tenantTokens().ifPresent(most -> settings.put(owner + "tenantTokens", most));
    add(owner, limits.allowances());
  }

  private void add(String owner, Deployment deployment) {
    settings.put(owner + "state", deployment.draining() ? "draining" : "in use");
    add(owner, deployment.quota());
    deployment.maxConcurrent().ifPresent(most -> settings.put(owner + "maxConcurrent", most));
    deployment.model().ifPresent(model -> settings.put(owner + "model", model));
    deployment.contextLimit().ifPresent(most -> settings.put(owner + "contextLimit", most));
    settings.put(owner + "tier", deployment.tier());
    settings.put(owner + "spillAfter", deployment.spillAfter());
  }

  private void add(String owner, Optional<Quota> quota) {
    quota.ifPresent(
        set -> {
          settings.put(owner + "quota", set.rates());
          settings.put(owner + "charging rule", set.rule());
        });
  }

  private void add(String owner, Allowances allowances) {
    settings.put(owner + "allowances of each tenant", allowances.eachTenant());
    settings.put(owner + "allowances in total", allowances.total());
  }
}
