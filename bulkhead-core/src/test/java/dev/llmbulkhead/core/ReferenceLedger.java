package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.CONCURRENCY_LIMIT;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;

/**
 * The rules of admission, written out the slow way: every figure is a sum over the running calls.
 */
record ReferenceLedger(Limits limits, List<Entry> running) {
  /** One call, as its caller knows it. */
  static final class Entry {
    final String admissionClass;
    final String tenant;
    final boolean high;
    long tokens;
    boolean holdsSlot = true;

    Entry(String admissionClass, String tenant, boolean high, long tokens) {
      this.admissionClass = admissionClass;
      this.tenant = tenant;
      this.high = high;
      this.tokens = tokens;
    }

    boolean sharesTenant(Entry other) {
      return admissionClass.equals(other.admissionClass) && tenant.equals(other.tenant);
    }
  }

  record Refusal(RejectReason reason, Constraint constraint) {}

  /** Returns the first limit, other than the global slots, that {@code call} would pass. */
  Optional<Refusal> refusal(Entry call) {
    ClassLimits own = limitsOf(call.admissionClass);
    long budget = limits.tokenBudget().orElseThrow();
    long ceiling = call.high ? budget : Math.max(0, budget - limits.highPriorityReserve());
    boolean withinFloor =
        own.tokenFloor() > 0 && tokensOf(call.admissionClass) + call.tokens <= own.tokenFloor();
    long slotFloors = sumOverClasses(name -> limitsOf(name).slotFloor());
    long tokenFloors = sumOverClasses(name -> limitsOf(name).tokenFloor());

    if (tokens(_ -> true) + call.tokens > (withinFloor ? budget : ceiling)) {
      return refuse(BUDGET_LIMIT, Constraint.GLOBAL);
    }
    if (tokensOf(call.admissionClass) + call.tokens > own.tokenCeiling().orElse(Long.MAX_VALUE)) {
      return refuse(BUDGET_LIMIT, Constraint.ADMISSION_CLASS);
    }
    if (slotsOf(call.admissionClass) >= own.slotCeiling().orElse(Integer.MAX_VALUE)) {
      return refuse(CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS);
    }
    if (tokens(call::sharesTenant) + call.tokens > own.tenantTokens().orElse(Long.MAX_VALUE)) {
      return refuse(BUDGET_LIMIT, Constraint.TENANT);
    }
    if (slots(call::sharesTenant) >= own.tenantSlots().orElse(Integer.MAX_VALUE)) {
      return refuse(CONCURRENCY_LIMIT, Constraint.TENANT);
    }
    if (slotFloors > 0
        && borrowsSlot(call)
        && slotsAboveFloors() + 1 > limits.maxConcurrent() - slotFloors) {
      return refuse(CONCURRENCY_LIMIT, Constraint.ADMISSION_CLASS_PROTECTION);
    }
    if (tokenFloors > 0
        && borrowedTokens(call) > 0
        && tokensAboveFloors() + borrowedTokens(call) > Math.max(0, ceiling - tokenFloors)) {
      return refuse(BUDGET_LIMIT, Constraint.ADMISSION_CLASS_PROTECTION);
    }
    return Optional.empty();
  }

  private static Optional<Refusal> refuse(RejectReason reason, Constraint constraint) {
    return Optional.of(new Refusal(reason, constraint));
  }

  boolean hasFreeSlot() {
    return slots(_ -> true) < limits.maxConcurrent();
  }

  boolean borrowsSlot(Entry call) {
    return !limits.classes().isEmpty()
        && slotsOf(call.admissionClass) >= limitsOf(call.admissionClass).slotFloor();
  }

  long borrowedTokens(Entry call) {
    long unused =
        Math.max(0, limitsOf(call.admissionClass).tokenFloor() - tokensOf(call.admissionClass));
    return limits.classes().isEmpty() ? 0 : Math.max(0, call.tokens - unused);
  }

  long slotsAboveFloors() {
    return sumOverClasses(name -> Math.max(0, slotsOf(name) - limitsOf(name).slotFloor()));
  }

  long tokensAboveFloors() {
    return sumOverClasses(name -> Math.max(0, tokensOf(name) - limitsOf(name).tokenFloor()));
  }

  long slotsOf(String name) {
    return slots(call -> call.admissionClass.equals(name));
  }

  long tokensOf(String name) {
    return tokens(call -> call.admissionClass.equals(name));
  }

  long slots(Predicate<Entry> which) {
    return running.stream().filter(which).filter(call -> call.holdsSlot).count();
  }

  long tokens(Predicate<Entry> which) {
    return running.stream().filter(which).mapToLong(call -> call.tokens).sum();
  }

  private ClassLimits limitsOf(String name) {
    return limits.classes().getOrDefault(name, ClassLimits.none());
  }

  private long sumOverClasses(ToLongFunction<String> figure) {
    return limits.classes().keySet().stream().mapToLong(figure).sum();
  }
}
