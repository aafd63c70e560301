package dev.llmbulkhead.limits;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.usage.Allowances;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * One revision of a bulkhead's limits. Each figure is checked here; how the figures relate is
 * checked when they are applied, so they can be edited in any order.
 *
 * {@snippet :
 * bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(20));
 * }
 *
 * <p>A revision that is not higher than the current one changes nothing, so updates may arrive
 * twice or out of order. A snapshot must have a budget, a quota and class names exactly where the
 * bulkhead was built with them. Applying it never revokes, but a fair queue refuses the waiters
 * that can now never fit.
 */
public sealed interface Limits permits Snapshots.Limits {
  /** Returns revision 0 with this many slots, and no queue, budget, classes or quota. */
  static Limits of(int maxConcurrent) {
    return new Snapshots.Limits(
        0,
        maxConcurrent,
        0,
        OptionalLong.empty(),
        0,
        Map.of(),
        Optional.empty(),
        Allowances.none(),
        Map.of());
  }

  /** Returns the revision: only a higher one replaces the one in force. */
  long revision();

  /** Returns how many calls may run at once. */
  int maxConcurrent();

  /** Returns how many calls may wait. */
  int maxQueue();

  /** Returns the most tokens held at once; empty if there is no budget. */
  OptionalLong tokenBudget();

  /** Returns the part of the budget that only high-priority calls may use. */
  long highPriorityReserve();

  /** Returns each admission class's limits, by name. */
  Map<String, ClassLimits> classes();

  /** Returns the provider's rates; empty if there is no quota. */
  Optional<Quota> quota();

  /** Returns the limits on what tenants, and the bulkhead as a whole, use over time. */
  Allowances allowances();

  /** Returns each deployment by name, in the order of their adding; empty if there are none. */
  Map<String, Deployment> deployments();

  /** Returns a copy with the next revision. */
  default Limits nextRevision() {
    return withRevision(Math.incrementExact(revision()));
  }

  /** Returns a copy with another revision. */
  default Limits withRevision(long revision) {
    return LimitsDraft.edit(this, draft -> draft.revision = revision);
  }

  /** Returns a copy with another number of slots. 0 is accepted whatever the floors. */
  default Limits withMaxConcurrent(int maxConcurrent) {
    return LimitsDraft.edit(this, draft -> draft.maxConcurrent = maxConcurrent);
  }

  /** Returns a copy with another queue size. Calls that are already waiting stay. */
  default Limits withMaxQueue(int maxQueue) {
    return LimitsDraft.edit(this, draft -> draft.maxQueue = maxQueue);
  }

  /** Returns a copy with another budget. 0 is accepted whatever the floors. */
  default Limits withTokenBudget(long tokens) {
    return LimitsDraft.edit(this, draft -> draft.tokenBudget = OptionalLong.of(tokens));
  }

  /** Returns a copy with another high-priority reserve. */
  default Limits withHighPriorityReserve(long tokens) {
    return LimitsDraft.edit(this, draft -> draft.highPriorityReserve = tokens);
  }

  /** Returns a copy with other limits for one class. */
  default Limits withClass(String name, ClassLimits limits) {
    return LimitsDraft.edit(this, draft -> draft.classes.put(name, limits));
  }

  /**
   * Returns a copy with another quota.
   *
   * <p>A rate with the same meter and period keeps what was spent, though a cut leaves at most one
   * period of debt. A new rate starts full.
   */
  default Limits withQuota(Quota quota) {
    return LimitsDraft.edit(this, draft -> draft.quota = Optional.of(quota));
  }

  /** Returns a copy with other allowances. What was used stays, where the unit and cycle do. */
  default Limits withAllowances(Allowances allowances) {
    return LimitsDraft.edit(this, draft -> draft.allowances = allowances);
  }

  /** Returns a copy with a deployment added or changed. A change keeps what it has spent. */
  default Limits withDeployment(String name, Deployment deployment) {
    return LimitsDraft.edit(this, draft -> draft.deployments.put(name, deployment));
  }

  /** Returns a copy without a deployment. Its running calls go on, and its waiters go elsewhere. */
  default Limits withoutDeployment(String name) {
    if (!deployments().containsKey(name)) {
      throw Checks.invalid("deployment", "'" + name + "'", "one of " + deployments().keySet());
    }
    return LimitsDraft.edit(this, draft -> draft.deployments.remove(name));
  }
}
