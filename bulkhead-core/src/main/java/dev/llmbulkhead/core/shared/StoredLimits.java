package dev.llmbulkhead.core.shared;

import dev.llmbulkhead.core.engine.Controls;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Revisions;
import dev.llmbulkhead.core.report.LimitChanges;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Changes limits through the store, and takes in what other replicas do there. */
public final class StoredLimits implements Revisions, Gate.Listener {
  private final Engine engine;
  private final Controls controls;
  private final String name;
  private final Supplier<Gate> gate;
  private final DeploymentGates deployments;

  StoredLimits(Engine engine, String name, Supplier<Gate> gate, DeploymentGates deployments) {
    this.engine = engine;
    this.controls = engine.controls();
    this.name = name;
    this.gate = gate;
    this.deployments = deployments;
  }

  @Override
  public boolean propose(Limits current, Limits next, boolean orLater) {
    try {
      Limits stored = gate.get().propose(Terms.of(next)).toCompletableFuture().join();
      limitsChanged(stored);
      return stored.equals(next);
    } catch (CompletionException unreachable) {
      if (!orLater) {
        throw new IllegalStateException(
            "setBudget got no revision: the shared limits of bulkhead '%s' cannot be reached."
                    .formatted(name)
                + " Use applyLimits to change this replica now, and the others later.",
            unreachable.getCause());
      }
      gate.get().proposeLater(Terms.of(next));
      return controls.swap(current, next, Runnable::run);
    } finally {
      deployments.follow();
    }
  }

  /** Puts the store's limits in force, unless this replica's are newer. */
  @Override
  public void limitsChanged(Limits stored) {
    while (true) {
      Limits current = controls.limits();
      Limits next = withFeaturesOf(current, stored);
      if (stored.revision() < current.revision() || next.equals(current)) {
        return;
      }
      // This is the gate's thread, which a listener must not hold up.
      if (controls.swap(current, next, engine.time()::execute)) {
        if (!next.deployments().isEmpty()) {
          engine.time().execute(deployments::follow);
        }
        if (!next.equals(stored)) {
          warn("was built with other features or classes than the shared limits", stored, next);
        } else if (stored.revision() == current.revision()) {
          warn("has other limits than the shared ones at the same revision", current, next);
        }
        return;
      }
    }
  }

  private void warn(String problem, Limits passedOver, Limits adopted) {
    System.getLogger("dev.llmbulkhead")
        .log(
            System.Logger.Level.WARNING,
            "Bulkhead '%s' %s. It %s"
                .formatted(name, problem, LimitChanges.between(passedOver, adopted)));
  }

  /**
   * Returns as much of {@code stored} as a bulkhead that was built like {@code own} can take on.
   * During a redeploy the two may differ in their budget, quota or classes.
   */
  private static Limits withFeaturesOf(Limits own, Limits stored) {
    boolean sameBudgeting = own.tokenBudget().isPresent() == stored.tokenBudget().isPresent();
    Limits budgeting = sameBudgeting ? stored : own;
    Limits routing = own.deployments().isEmpty() == stored.deployments().isEmpty() ? stored : own;
    var classes = new LinkedHashMap<String, ClassLimits>(own.classes());
    classes.replaceAll((name, limits) -> budgeting.classes().getOrDefault(name, limits));
    return new Snapshots.Limits(
        stored.revision(),
        stored.maxConcurrent(),
        stored.maxQueue(),
        budgeting.tokenBudget(),
        budgeting.highPriorityReserve(),
        classes,
        own.quota().isPresent() == stored.quota().isPresent() ? stored.quota() : own.quota(),
        stored.allowances(),
        routing.deployments());
  }

  @Override
  public SharedTerms termsOf(Limits limits) {
    return Terms.of(limits);
  }

  @Override
  public void mayRetry() {
    controls.retryDenied();
  }

  @Override
  public void paused(String upstream, Duration left) {
    controls.relayPause(null, upstream, left);
  }

  @Override
  public void quotaReset() {
    controls.resetQuota(false);
  }

  @Override
  public void stateChanged(SharedState previous, SharedState current) {
    controls.announce(new EventRecords.SharedStateChanged(previous, current));
  }
}
