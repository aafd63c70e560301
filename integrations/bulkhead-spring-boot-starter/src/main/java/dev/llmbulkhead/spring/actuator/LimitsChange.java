package dev.llmbulkhead.spring.actuator;

import static dev.llmbulkhead.spring.config.Settings.with;

import dev.llmbulkhead.LlmBulkhead;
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
    ClassProperties classLimits) {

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
            ClassProperties.NONE))) {
      throw new IllegalArgumentException("No known limit is given, such as maxConcurrent");
    }
    boolean applied;
    do {
      applied = bulkhead.applyLimits(edit(bulkhead.limits().nextRevision()));
    } while (!applied);
  }

  private Limits edit(Limits limits) {
    limits = with(limits, maxConcurrent, Limits::withMaxConcurrent);
    limits = with(limits, maxQueue, Limits::withMaxQueue);
    limits = with(limits, tokenBudget, Limits::withTokenBudget);
    limits = with(limits, highPriorityReserve, Limits::withHighPriorityReserve);
    limits = limits.withAllowances(allowances.applyTo(limits.allowances()));
    if (!rates.equals(QuotaProperties.NONE)) {
      // The bulkhead itself objects if it was built without a quota.
      limits = limits.withQuota(rates.applyTo(limits.quota().orElseGet(Quota::settled)));
    }
    return classLimits.equals(ClassProperties.NONE) ? limits : editClass(limits);
  }

  private Limits editClass(Limits limits) {
    String name = Arguments.classIn(limits, admissionClass);
    return limits.withClass(
        name, classLimits.applyTo(Objects.requireNonNull(limits.classes().get(name))));
  }
}
