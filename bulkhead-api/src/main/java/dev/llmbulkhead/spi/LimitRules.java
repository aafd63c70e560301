package dev.llmbulkhead.spi;

import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.Stream;

/** The rules that relate one limit to another. */
public final class LimitRules {
  private static final int MOST_DEPLOYMENTS = 256;

  private LimitRules() {}

  /** Checks the first limits of a bulkhead. */
  public static void checkInitial(Limits limits) {
    check(limits);
    long budget = limits.tokenBudget().orElse(0);
    if (limits.highPriorityReserve() > budget) {
      throw Checks.invalid(
          "highPriorityReserve",
          limits.highPriorityReserve(),
          "at most the tokenBudget of " + budget);
    }
  }

  /** Checks that {@code next} may replace {@code current}. */
  public static void checkUpdate(Limits current, Limits next) {
    sameFeature("tokenBudget", current.tokenBudget().isPresent(), next.tokenBudget().isPresent());
    sameFeature("quota", current.quota().isPresent(), next.quota().isPresent());
    sameFeature("deployments", !current.deployments().isEmpty(), !next.deployments().isEmpty());
    if (!next.classes().keySet().equals(current.classes().keySet())) {
      throw Checks.invalid(
          "the set of classes", next.classes().keySet(), current.classes().keySet() + " as built");
    }
    check(next);
  }

  /** Returns the allowances of a bulkhead and of all its classes. */
  public static Stream<Allowance> allowances(Limits limits) {
    return Stream.concat(
            Stream.of(limits.allowances()),
            limits.classes().values().stream().map(ClassLimits::allowances))
        .flatMap(Allowances::all);
  }

  /** Checks that no allowance is lost with a restart unless the user has chosen that. */
  public static void checkStore(Stream<Allowance> allowances, boolean hasStore) {
    Optional<Allowance> lasting =
        allowances
            .filter(limit -> limit.cycle().length().compareTo(Duration.ofHours(1)) > 0)
            .findFirst();
    if (!hasStore && lasting.isPresent()) {
      throw Checks.invalid(
          "usageStore",
          "not set",
          "set for the limit of "
              + lasting.get()
              + ", which a restart would otherwise reset: choose the store of bulkhead-redis or"
              + " bulkhead-jdbc, or UsageStore.inMemory() to accept that");
    }
  }

  private static void sameFeature(String setting, boolean built, boolean now) {
    if (built != now) {
      throw Checks.invalid(
          setting, now ? "set" : "not set", built ? "set, as built" : "off, as built");
    }
  }

  private static void check(Limits limits) {
    boolean budgeted = limits.tokenBudget().isPresent();
    if (!budgeted && limits.highPriorityReserve() > 0) {
      throw Checks.invalid(
          "highPriorityReserve", limits.highPriorityReserve(), "0 without a tokenBudget");
    }
    if (!limits.deployments().isEmpty() && limits.quota().isPresent()) {
      throw Checks.invalid("quota", "set", "unset beside deployments, each of which has its own");
    }
    if (limits.deployments().size() > MOST_DEPLOYMENTS) {
      throw Checks.invalid(
          "the number of deployments", limits.deployments().size(), "at most " + MOST_DEPLOYMENTS);
    }
    long slotFloors = 0;
    long tokenFloors = 0;
    for (var entry : limits.classes().entrySet()) {
      checkClass("class '" + entry.getKey() + "': ", entry.getValue(), budgeted);
      slotFloors += entry.getValue().slotFloor();
      tokenFloors = Math.addExact(tokenFloors, entry.getValue().tokenFloor());
    }
    floorsWithin("slot", slotFloors, "maxConcurrent", limits.maxConcurrent());
    floorsWithin("token", tokenFloors, "tokenBudget", limits.tokenBudget().orElse(0));
  }

  private static void checkClass(String prefix, ClassLimits limits, boolean budgeted) {
    int slotCeiling = limits.slotCeiling().orElse(Integer.MAX_VALUE);
    if (limits.slotFloor() > slotCeiling) {
      throw Checks.invalid(
          prefix + "slotFloor", limits.slotFloor(), "at most its slotCeiling of " + slotCeiling);
    }
    long tokenCeiling = limits.tokenCeiling().orElse(Long.MAX_VALUE);
    if (limits.tokenFloor() > tokenCeiling) {
      throw Checks.invalid(
          prefix + "tokenFloor",
          limits.tokenFloor(),
          "at most its tokenCeiling of " + tokenCeiling);
    }
    if (!budgeted) {
      long floor = limits.tokenFloor();
      needsBudget(prefix + "tokenFloor", floor > 0 ? OptionalLong.of(floor) : OptionalLong.empty());
      needsBudget(prefix + "tokenCeiling", limits.tokenCeiling());
      needsBudget(prefix + "tenantTokens", limits.tenantTokens());
    }
  }

  private static void needsBudget(String setting, OptionalLong value) {
    if (value.isPresent()) {
      throw Checks.invalid(setting, value.getAsLong(), "unset without a tokenBudget");
    }
  }

  /** A limit of 0 is the kill switch, so it is accepted whatever the floors. */
  private static void floorsWithin(String kind, long floors, String setting, long limit) {
    if (limit > 0 && floors > limit) {
      throw Checks.invalid(
          "the sum of the " + kind + " floors", floors, "at most the " + setting + " of " + limit);
    }
  }
}
