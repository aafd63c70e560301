package dev.llmbulkhead.limits;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.spi.Checks;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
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
 * @param revision orders the snapshots: only a higher one replaces the one in force
 * @param maxConcurrent how many calls may run at once
 * @param maxQueue how many calls may wait
 * @param tokenBudget the most tokens held at once; empty if there is no budget
 * @param highPriorityReserve the part of the budget that only high-priority calls may use
 * @param classes each admission class's limits, by name
 * @param quota the provider's rates; empty if there is no quota
 */
public record Limits(
    long revision,
    int maxConcurrent,
    int maxQueue,
    OptionalLong tokenBudget,
    long highPriorityReserve,
    Map<String, ClassLimits> classes,
    Optional<Quota> quota) {

  /** Checks each figure and copies the classes. */
  public Limits {
    if (revision < 0) {
      throw Checks.invalid("revision", revision, "at least 0");
    }
    Checks.atLeast("maxConcurrent", maxConcurrent, 0);
    Checks.atLeast("maxQueue", maxQueue, 0);
    Checks.tokens("tokenBudget", tokenBudget.orElse(0));
    Checks.tokens("highPriorityReserve", highPriorityReserve);
    classes = Collections.unmodifiableMap(new LinkedHashMap<>(classes));
    classes.forEach(
        (name, limits) -> Objects.requireNonNull(limits, Checks.notBlank("class name", name)));
    Objects.requireNonNull(quota, "quota");
  }

  /** Returns a copy with the next revision. */
  public Limits nextRevision() {
    return withRevision(Math.incrementExact(revision));
  }

  /** Returns a copy with another revision. */
  public Limits withRevision(long revision) {
    return new Limits(
        revision, maxConcurrent, maxQueue, tokenBudget, highPriorityReserve, classes, quota);
  }

  /** Returns a copy with another number of slots. 0 is accepted whatever the floors. */
  public Limits withMaxConcurrent(int maxConcurrent) {
    return new Limits(
        revision, maxConcurrent, maxQueue, tokenBudget, highPriorityReserve, classes, quota);
  }

  /** Returns a copy with another queue size. Calls that are already waiting stay. */
  public Limits withMaxQueue(int maxQueue) {
    return new Limits(
        revision, maxConcurrent, maxQueue, tokenBudget, highPriorityReserve, classes, quota);
  }

  /** Returns a copy with another budget. 0 is accepted whatever the floors. */
  public Limits withTokenBudget(long tokens) {
    return new Limits(
        revision,
        maxConcurrent,
        maxQueue,
        OptionalLong.of(tokens),
        highPriorityReserve,
        classes,
        quota);
  }

  /** Returns a copy with another high-priority reserve. */
  public Limits withHighPriorityReserve(long tokens) {
    return new Limits(revision, maxConcurrent, maxQueue, tokenBudget, tokens, classes, quota);
  }

  /** Returns a copy with other limits for one class. */
  public Limits withClass(String name, ClassLimits limits) {
    var edited = new LinkedHashMap<>(classes);
    edited.put(name, limits);
    return new Limits(
        revision, maxConcurrent, maxQueue, tokenBudget, highPriorityReserve, edited, quota);
  }

  /** Returns a copy with another quota. */
  public Limits withQuota(Quota quota) {
    return new Limits(
        revision,
        maxConcurrent,
        maxQueue,
        tokenBudget,
        highPriorityReserve,
        classes,
        Optional.of(quota));
  }
}
