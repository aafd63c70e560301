package dev.llmbulkhead.core;

import dev.llmbulkhead.core.quota.SharedQuota;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.LimitRules;
import java.util.LinkedHashMap;
import java.util.concurrent.CompletionException;

/** Changes limits through the store, whose copy all replicas adopt. */
final class SharedControls {
  private final Sharing sharing;
  private final Bulkhead bulkhead;
  private final Controls local;

  SharedControls(Sharing sharing, Bulkhead bulkhead, Controls local) {
    this.sharing = sharing;
    this.bulkhead = bulkhead;
    this.local = local;
  }

  /** Without the store, the limits apply here at once and reach the others when it is back. */
  boolean applyLimits(Limits next) {
    Limits current = local.limits();
    if (next.revision() <= current.revision()) {
      return false;
    }
    LimitRules.checkUpdate(current, next);
    try {
      return propose(next);
    } catch (CompletionException unreachable) {
      sharing.gate().proposeLater(SharedQuota.terms(next));
      return local.applyLimits(next);
    }
  }

  /** The store takes each revision once, so whoever loses a race tries the one after. */
  Limits setBudget(long tokens) {
    while (true) {
      Limits current = local.limits();
      Limits next = Controls.withBudget(current, tokens);
      LimitRules.checkUpdate(current, next);
      try {
        if (propose(next)) {
          return next;
        }
      } catch (CompletionException unreachable) {
        throw new IllegalStateException(
            "setBudget got no revision: the shared limits of bulkhead '%s' cannot be reached."
                    .formatted(bulkhead.name())
                + " Use applyLimits to change this replica now, and the others later.",
            unreachable.getCause());
      }
    }
  }

  private boolean propose(Limits next) {
    Limits stored = sharing.gate().propose(SharedQuota.terms(next)).toCompletableFuture().join();
    adopt(stored);
    return stored.equals(next);
  }

  /** Puts the store's limits in force, unless this replica's are newer. */
  void adopt(Limits stored) {
    while (true) {
      Limits current = local.limits();
      Limits next = withFeaturesOf(current, stored);
      if (stored.revision() < current.revision() || next.equals(current)) {
        return;
      }
      // This is the gate's thread, which a listener must not hold up.
      if (local.swap(current, next, bulkhead.time::execute)) {
        if (!next.equals(stored)) {
          warn("was built with other features or classes than the shared limits", stored, next);
        } else if (stored.revision() == current.revision()) {
          warn(
              "has other limits at the same revision (raise initialRevision to change them)",
              current,
              next);
        }
        return;
      }
    }
  }

  private void warn(String problem, Limits passedOver, Limits adopted) {
    System.getLogger("dev.llmbulkhead")
        .log(
            System.Logger.Level.WARNING,
            "Bulkhead '%s' %s. It uses %s in place of %s"
                .formatted(bulkhead.name(), problem, adopted, passedOver));
  }

  /**
   * Returns as much of {@code stored} as a bulkhead that was built like {@code own} can take on.
   * During a redeploy the two may differ in their budget, quota or classes.
   */
  private static Limits withFeaturesOf(Limits own, Limits stored) {
    boolean sameBudgeting = own.tokenBudget().isPresent() == stored.tokenBudget().isPresent();
    Limits budgeting = sameBudgeting ? stored : own;
    var classes = new LinkedHashMap<String, ClassLimits>(own.classes());
    classes.replaceAll((name, limits) -> budgeting.classes().getOrDefault(name, limits));
    return new Snapshots.Limits(
        stored.revision(),
        stored.maxConcurrent(),
        stored.maxQueue(),
        budgeting.tokenBudget(),
        budgeting.highPriorityReserve(),
        classes,
        own.quota().isPresent() == stored.quota().isPresent() ? stored.quota() : own.quota());
  }
}
