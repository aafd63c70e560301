package dev.llmbulkhead.spring.actuator;

import static java.util.Objects.requireNonNullElse;

import dev.llmbulkhead.limits.Deployment;
import java.time.Duration;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * New values for the settings that only a deployment has.
 *
 * @param contextLimit empty to remove the limit, and null to leave it
 */
record DeploymentChange(
    @Nullable Boolean draining,
    @Nullable Integer tier,
    @Nullable Duration spillAfter,
    @Nullable OptionalLong contextLimit) {
  static final DeploymentChange NONE = new DeploymentChange(null, null, null, null);

  Deployment applyTo(Deployment before) {
    int newTier = requireNonNullElse(tier, before.tier());
    if (newTier == 0 && spillAfter != null && !spillAfter.isZero()) {
      throw new IllegalArgumentException("spillAfter is set, but needs a tier above 0");
    }
    return new Deployment(
        before.quota(),
        before.maxConcurrent(),
        before.model(),
        requireNonNullElse(contextLimit, before.contextLimit()),
        newTier,
        requireNonNullElse(spillAfter, before.spillAfter()),
        requireNonNullElse(draining, before.draining()));
  }
}
