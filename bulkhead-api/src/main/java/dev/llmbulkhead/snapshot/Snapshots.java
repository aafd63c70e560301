package dev.llmbulkhead.snapshot;

import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection.Fit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;

/**
 * The records behind the API's snapshots. Users see only the interfaces, so a record can gain a
 * component. Each has the simple name of its interface, which is the name that it prints.
 */
public final class Snapshots {
  private Snapshots() {}

  public record Capacity(
      int slotsInUse,
      int maxConcurrent,
      int pending,
      int maxQueue,
      Optional<dev.llmbulkhead.Capacity.Tokens> tokens,
      Optional<dev.llmbulkhead.Capacity.Remainder> remainder,
      Optional<dev.llmbulkhead.Capacity.ClassUse> admissionClass)
      implements dev.llmbulkhead.Capacity {}

  public record Tokens(long budget, long held, long ceiling, long requested)
      implements dev.llmbulkhead.Capacity.Tokens {}

  public record Remainder(int slots, int slotsInUse, long tokens, long tokensHeld)
      implements dev.llmbulkhead.Capacity.Remainder {}

  public record ClassUse(String name, ClassLimits limits, int slotsInUse, long tokensHeld)
      implements dev.llmbulkhead.Capacity.ClassUse {}

  public record Rejection(
      String bulkhead,
      String model,
      RejectReason reason,
      Optional<dev.llmbulkhead.Rejection.Limit> limit,
      Optional<Constraint> constraint,
      long revision,
      dev.llmbulkhead.Capacity capacity,
      Fit fit,
      Optional<Duration> retryAfter,
      Optional<dev.llmbulkhead.Rejection.Shortfall> shortfall,
      Optional<dev.llmbulkhead.usage.Balance> balance,
      Optional<BigDecimal> worstCase)
      implements dev.llmbulkhead.Rejection {
    @Override
    public String toString() {
      return message();
    }
  }

  public record Balance(
      Account account,
      Allowance limit,
      BigDecimal granted,
      BigDecimal used,
      BigDecimal held,
      Instant resetsAt)
      implements dev.llmbulkhead.usage.Balance {}

  public record Shortfall(Rate rate, long requested)
      implements dev.llmbulkhead.Rejection.Shortfall {}

  public record Limits(
      long revision,
      int maxConcurrent,
      int maxQueue,
      OptionalLong tokenBudget,
      long highPriorityReserve,
      Map<String, ClassLimits> classes,
      Optional<Quota> quota,
      Allowances allowances,
      Map<String, Deployment> deployments)
      implements dev.llmbulkhead.limits.Limits {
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
      Objects.requireNonNull(allowances, "allowances");
      deployments = Collections.unmodifiableMap(new LinkedHashMap<>(deployments));
      deployments.forEach(
          (name, each) -> Objects.requireNonNull(each, Checks.notBlank("deployment name", name)));
    }
  }

  public record BulkheadStats(
      dev.llmbulkhead.limits.Limits limits,
      boolean closed,
      int inFlight,
      int slotsInUse,
      int pending,
      long inFlightTokens,
      dev.llmbulkhead.monitor.Counters counters,
      Map<String, dev.llmbulkhead.monitor.BulkheadStats.ClassStats> classes,
      Optional<dev.llmbulkhead.Capacity.Remainder> remainder,
      dev.llmbulkhead.monitor.BulkheadStats.Bypasses bypasses,
      dev.llmbulkhead.monitor.BulkheadStats.Dedup dedup,
      Optional<dev.llmbulkhead.quota.QuotaStats> quota,
      Optional<dev.llmbulkhead.shared.SharedStats> shared,
      long hookErrors,
      long leakedStreams,
      long leakedPermits,
      Map<String, dev.llmbulkhead.monitor.BulkheadStats.DeploymentStats> deployments)
      implements dev.llmbulkhead.monitor.BulkheadStats {
    /** Copies the maps. */
    public BulkheadStats {
      deployments = Collections.unmodifiableMap(new LinkedHashMap<>(deployments));
      classes = Collections.unmodifiableMap(new LinkedHashMap<>(classes));
    }
  }

  public record ClassStats(
      dev.llmbulkhead.Capacity.ClassUse use,
      int inFlight,
      int pending,
      dev.llmbulkhead.monitor.Counters counters)
      implements dev.llmbulkhead.monitor.BulkheadStats.ClassStats {}

  public record Bypasses(
      Map<RejectReason, Long> byReason,
      long afterWait,
      int running,
      long inputTokens,
      long outputTokens)
      implements dev.llmbulkhead.monitor.BulkheadStats.Bypasses {
    /** Copies the map. */
    public Bypasses {
      byReason = Collections.unmodifiableMap(new TreeMap<>(byReason));
    }
  }

  public record DeploymentStats(
      boolean out, int inFlight, long started, long failed, dev.llmbulkhead.quota.QuotaStats quota)
      implements dev.llmbulkhead.monitor.BulkheadStats.DeploymentStats {}

  public record Dedup(int entries, int followers, long hits)
      implements dev.llmbulkhead.monitor.BulkheadStats.Dedup {}

  public record Counters(
      long admitted,
      long released,
      Map<RejectReason, Long> rejectedByReason,
      Map<AbandonCause, Long> abandonedByCause,
      long borrowedAdmissions,
      long borrowedTokens,
      long reservedTokens,
      long consumedTokens,
      long overrunTokens,
      long refundedTokens)
      implements dev.llmbulkhead.monitor.Counters {
    /** Copies the maps. */
    public Counters {
      rejectedByReason = Collections.unmodifiableMap(new TreeMap<>(rejectedByReason));
      abandonedByCause = Collections.unmodifiableMap(new TreeMap<>(abandonedByCause));
    }
  }

  public record QuotaStats(
      List<dev.llmbulkhead.quota.QuotaStats.Level> levels,
      Duration pause,
      OptionalInt concurrencyCap,
      OptionalInt adaptiveLimit,
      boolean mixedUpstreams,
      long throttled,
      long refused,
      long overloaded,
      long ignored)
      implements dev.llmbulkhead.quota.QuotaStats {
    /** Copies the levels. */
    public QuotaStats {
      levels = List.copyOf(levels);
    }
  }

  public record Level(Rate rate, long available, boolean learned)
      implements dev.llmbulkhead.quota.QuotaStats.Level {}

  public record SharedStats(
      SharedState state,
      int replicas,
      long slotsInUse,
      long inFlightTokens,
      long outages,
      long admittedAlone)
      implements dev.llmbulkhead.shared.SharedStats {}
}
