package dev.llmbulkhead.spring.actuator;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spring.config.AllowancesChange;
import dev.llmbulkhead.spring.config.ClassProperties;
import dev.llmbulkhead.spring.config.QuotaProperties;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** New figures for some of a bulkhead's limits, and perhaps a new mode. */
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
    DeploymentChange ofDeployment,
    @Nullable Mode mode) {

  /** Applies this on top of whatever others change meanwhile. */
  void applyTo(LlmBulkhead bulkhead) {
    if (mode != null && (deployment != null || admissionClass != null)) {
      throw new IllegalArgumentException(
          "mode is the whole bulkhead's, so give it without deployment and admissionClass");
    }
    if (changesLimits()) {
      boolean applied;
      do {
        applied = bulkhead.applyLimits(edit(bulkhead.limits().nextRevision()));
      } while (!applied);
    } else if (mode == null) {
      throw new IllegalArgumentException("No known limit is given, such as maxConcurrent");
    }
    // This cannot fail, so it comes last.
    if (mode != null) {
      bulkhead.setMode(mode);
    }
  }

  private boolean changesLimits() {
    return Stream.of(maxConcurrent, maxQueue, tokenBudget, highPriorityReserve)
            .anyMatch(Objects::nonNull)
        || !rates.equals(QuotaProperties.NONE)
        || !allowances.equals(AllowancesChange.NONE)
        || !classLimits.equals(ClassProperties.NONE)
        || !ofDeployment.equals(DeploymentChange.NONE);
  }

  private Limits edit(Limits limits) {
    limits = with(limits, maxQueue, Limits::withMaxQueue);
    limits = with(limits, tokenBudget, Limits::withTokenBudget);
    limits = with(limits, highPriorityReserve, Limits::withHighPriorityReserve);
    limits = limits.withAllowances(allowances.applyTo(limits.allowances()));
    limits =
        deployment == null && ofDeployment.equals(DeploymentChange.NONE)
            ? editOwnUpstream(limits)
            : editDeployment(limits);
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
    one = ofDeployment.applyTo(one);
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
