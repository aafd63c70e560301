package dev.llmbulkhead.limits;

import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Allowances;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;

/** A copy of {@link Limits} that is being edited. */
final class LimitsDraft {
  long revision;
  int maxConcurrent;
  int maxQueue;
  OptionalLong tokenBudget;
  long highPriorityReserve;
  final Map<String, ClassLimits> classes;
  Optional<Quota> quota;
  Allowances allowances;
  final Map<String, Deployment> deployments;

  private LimitsDraft(Limits from) {
    revision = from.revision();
    maxConcurrent = from.maxConcurrent();
    maxQueue = from.maxQueue();
    tokenBudget = from.tokenBudget();
    highPriorityReserve = from.highPriorityReserve();
    classes = new LinkedHashMap<>(from.classes());
    quota = from.quota();
    allowances = from.allowances();
    deployments = new LinkedHashMap<>(from.deployments());
  }

  static Limits edit(Limits from, Consumer<LimitsDraft> change) {
    var draft = new LimitsDraft(from);
    change.accept(draft);
    return new Snapshots.Limits(
        draft.revision,
        draft.maxConcurrent,
        draft.maxQueue,
        draft.tokenBudget,
        draft.highPriorityReserve,
        draft.classes,
        draft.quota,
        draft.allowances,
        draft.deployments);
  }
}
