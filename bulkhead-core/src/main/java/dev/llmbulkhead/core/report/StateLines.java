package dev.llmbulkhead.core.report;

import static dev.llmbulkhead.core.report.Words.count;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.shared.SharedStats;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.OptionalInt;
import java.util.OptionalLong;

/** Words the statistics: how full each limit is, and what replies have taught. */
record StateLines(BulkheadStats stats) {
  List<String> inUse() {
    Limits limits = stats.limits();
    var lines = new ArrayList<String>();
    lines.add(stats.slotsInUse() + " of " + count(limits.maxConcurrent(), "slot"));
    if (limits.maxQueue() > 0) {
      lines.add(stats.pending() + " of " + count(limits.maxQueue(), "place") + " in the queue");
    }
    limits
        .tokenBudget()
        .ifPresent(
            budget -> lines.add(stats.inFlightTokens() + " of the budget's " + budget + " tokens"));
    stats.quota().ifPresent(quota -> lines.addAll(rates("", quota, false)));
    stats.classes().values().forEach(each -> lines.add(admissionClass(each.use())));
    stats
        .deployments()
        .forEach(
            (name, each) -> {
              lines.add(deployment(name, each));
              lines.addAll(rates("  ", each.quota(), false));
            });
    stats.shared().ifPresent(shared -> lines.add(shared(shared)));
    if (stats.bypasses().running() > 0) {
      lines.add(count(stats.bypasses().running(), "call") + " beyond the limits, by observe mode");
    }
    return lines;
  }

  private String admissionClass(Capacity.ClassUse use) {
    return "class '%s': %s%s"
        .formatted(
            use.name(),
            slots(use.slotsInUse(), use.limits().slotCeiling()),
            stats.limits().tokenBudget().isEmpty()
                ? ""
                : ", " + use.tokensHeld() + outOf(use.limits().tokenCeiling()) + " tokens");
  }

  private String deployment(String name, BulkheadStats.DeploymentStats state) {
    Deployment settings = Objects.requireNonNull(stats.limits().deployments().get(name));
    return "deployment '%s' in tier %s%s%s: %s; %s of its %s failed"
        .formatted(
            name,
            settings.tier(),
            settings.draining() ? ", draining" : "",
            state.out() ? ", OUT after failures" : "",
            slots(state.inFlight(), settings.maxConcurrent()),
            state.failed(),
            count(state.started(), "call"));
  }

  private static String shared(SharedStats shared) {
    return switch (shared.state()) {
      case CONNECTED ->
          "%s and %s tokens over %s"
              .formatted(
                  count(shared.slotsInUse(), "slot"),
                  shared.inFlightTokens(),
                  count(shared.replicas(), "replica"));
      case NEVER_CONNECTED, DISCONNECTED ->
          "the store of the shared limits cannot be reached, so this replica decides alone";
      case CLOSED -> "this replica has left the shared limits";
    };
  }

  List<String> learned() {
    var lines = new ArrayList<String>();
    stats.quota().ifPresent(quota -> addLessons(lines, "", quota));
    stats
        .deployments()
        .forEach((name, each) -> addLessons(lines, "deployment '" + name + "': ", each.quota()));
    return lines;
  }

  private static void addLessons(List<String> lines, String whose, QuotaStats quota) {
    lines.addAll(rates(whose, quota, true));
    if (quota.pause().isPositive()) {
      lines.add(
          whose + "it asked for a pause, with " + Words.time(quota.pause().toNanos()) + " left");
    }
    quota
        .concurrencyCap()
        .ifPresent(cap -> lines.add(whose + "it takes at most " + count(cap, "call") + " at once"));
    quota
        .adaptiveLimit()
        .ifPresent(
            found ->
                lines.add(whose + "its server is full at " + count(found, "call") + " at once"));
    if (quota.throttled() + quota.refused() + quota.overloaded() > 0) {
      lines.add(
          "%sreplies so far: %s throttled (429), %s refused for good, %s overloaded"
              .formatted(whose, quota.throttled(), quota.refused(), quota.overloaded()));
    }
  }

  private static List<String> rates(String whose, QuotaStats quota, boolean learned) {
    return quota.levels().stream()
        .filter(level -> level.learned() == learned)
        .map(
            level ->
                whose + "a quota of " + level.rate() + ", with " + level.available() + " available")
        .toList();
  }

  private static String slots(int inUse, OptionalInt most) {
    return most.isPresent()
        ? inUse + " of " + count(most.getAsInt(), "slot")
        : count(inUse, "slot");
  }

  private static String outOf(OptionalLong most) {
    return most.isPresent() ? " of " + most.getAsLong() : "";
  }
}
