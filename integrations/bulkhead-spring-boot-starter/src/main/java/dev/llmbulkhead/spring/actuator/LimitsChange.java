package dev.llmbulkhead.spring.actuator;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spring.config.AllowancesChange;
import dev.llmbulkhead.spring.config.ClassProperties;
import dev.llmbulkhead.spring.config.QuotaProperties;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** New figures for some of a bulkhead's limits. */
record LimitsChange(
    @Nullable Integer maxConcurrent,
    @Nullable Integer maxQueue,
    @Nullable Long tokenBudget,
    @Nullable Long highPriorityReserve,
    QuotaProperties rates,
    AllowancesChange allowances,
    @Nullable String admissionClass,
    ClassProperties classLimits,
    @Nullable String deployment,
    @Nullable Boolean draining) {

  /** Applies this on top of whatever others change meanwhile. */
  void applyTo(LlmBulkhead bulkhead) {
    // Actuator drops arguments that it does not know, so this is how a misspelt one shows.
    if (equals(
        new LimitsChange(
            null,
            null,
            null,
            null,
            QuotaProperties.NONE,
            AllowancesChange.NONE,
            admissionClass,
            ClassProperties.NONE,
            deployment,
            null))) {
      throw new IllegalArgumentException("No known limit is given, such as maxConcurrent");
    }
    boolean applied;
    do {
      applied = bulkhead.applyLimits(edit(bulkhead.limits().nextRevision()));
    } while (!applied);
  }

  private Limits edit(Limits limits) {
    limits = with(limits, maxQueue, Limits::withMaxQueue);
    limits = with(limits, tokenBudget, Limits::withTokenBudget);
    limits = with(limits, highPriorityReserve, Limits::withHighPriorityReserve);
    limits = limits.withAllowances(allowances.applyTo(limits.allowances()));
    limits =
        deployment == null && draining == null ? editOwnUpstream(limits) : editDeployment(limits);
    return classLimits.equals(ClassProperties.NONE) ? limits : editClass(limits);
  }

  /** The bulkhead itself objects if it was built without a quota. */
  private Limits editOwnUpstream(Limits limits) {
    limits = with(limits, maxConcurrent, Limits::withMaxConcurrent);
    return with(limits, edited(limits.quota().orElse(null)), Limits::withQuota);
  }

  private Limits editDeployment(Limits limits) {
    Deployment one = deployment == null ? null : limits.deployments().get(deployment);
    if (deployment == null || one == null) {
      throw new IllegalArgumentException(
          "deployment is %s, but must be one of %s"
              .formatted(deployment, limits.deployments().keySet()));
    }
    one = with(one, maxConcurrent, Deployment::withMaxConcurrent);
    one = with(one, draining, Deployment::withDraining);
    return limits.withDeployment(
        deployment, with(one, edited(one.quota().orElse(null)), Deployment::withQuota));
  }

  /** Returns null if no rate is given. */
  private @Nullable Quota edited(@Nullable Quota quota) {
    return rates.equals(QuotaProperties.NONE)
        ? null
        : rates.applyTo(quota == null ? Quota.settled() : quota);
  }

  private Limits editClass(Limits limits) {
    String name = Arguments.classIn(limits, admissionClass);
    return limits.withClass(
        name, classLimits.applyTo(Objects.requireNonNull(limits.classes().get(name))));
  }
}
