package dev.llmbulkhead.monitor;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.shared.SharedStats;
import dev.llmbulkhead.snapshot.Snapshots;
import java.util.Map;
import java.util.Optional;

/**
 * One snapshot of a bulkhead. The figures are of one instant, but for {@code dedup}, {@code
 * hookErrors} and {@code leakedStreams}, which are read just before it.
 */
public sealed interface BulkheadStats permits Snapshots.BulkheadStats {
  /** Returns the limits in force. */
  Limits limits();

  /** Returns whether the bulkhead is closed. */
  boolean closed();

  /** Returns admitted calls that have not ended. */
  int inFlight();

  /** Returns slots held; below {@code inFlight} once borrowed slots are abandoned. */
  int slotsInUse();

  /** Returns calls waiting. */
  int pending();

  /** Returns tokens held. */
  long inFlightTokens();

  /** Returns the totals over all classes. */
  Counters counters();

  /** Returns each class's use and totals, by name; empty without classes. */
  Map<String, ClassStats> classes();

  /** Returns what lies above the classes' floors; empty without classes. */
  Optional<Capacity.Remainder> remainder();

  /** Returns what observe mode let through. */
  Bypasses bypasses();

  /** Returns what deduplication shared. */
  Dedup dedup();

  /** Returns the provider's rates; empty unless configured, or feedback or an upstream was seen. */
  Optional<QuotaStats> quota();

  /** Returns each deployment, by name; empty if there are none. */
  Map<String, DeploymentStats> deployments();

  /**
   * Returns the limits shared with other replicas; empty unless they are. All other figures are
   * those of this replica.
   */
  Optional<SharedStats> shared();

  /** Returns exceptions from listeners, key functions and usage readers. */
  long hookErrors();

  /** Returns streams that were dropped unclosed, and released when collected. */
  long leakedStreams();

  /** Returns how many permits were dropped unreleased, and released when collected. */
  long leakedPermits();

  /** Returns the part of the budget that is free; 0 without a budget. */
  default long availableTokens() {
    return Math.max(0, limits().tokenBudget().orElse(0) - inFlightTokens());
  }

  /** One admission class. */
  sealed interface ClassStats permits Snapshots.ClassStats {
    /** Returns its limits, and what it holds within and above its floors. */
    Capacity.ClassUse use();

    /** Returns its admitted calls that have not ended. */
    int inFlight();

    /** Returns its calls waiting. */
    int pending();

    /** Returns its totals. */
    Counters counters();
  }

  /** The calls that observe mode let through. */
  sealed interface Bypasses permits Snapshots.Bypasses {
    /** Returns how many calls, for every reason that they would have been refused for. */
    Map<RejectReason, Long> byReason();

    /** Returns how many of them had queued first. */
    long afterWait();

    /** Returns how many have not ended. */
    int running();

    /** Returns the input that the ended ones used. */
    long inputTokens();

    /** Returns the output that the ended ones used. */
    long outputTokens();

    /** Returns the calls bypassed for any reason. */
    default long total() {
      return byReason().values().stream().mapToLong(Long::longValue).sum();
    }
  }

  /** The sharing of identical calls. */
  sealed interface Dedup permits Snapshots.Dedup {
    /** Returns calls in flight that can be followed. */
    int entries();

    /** Returns calls following one now. */
    int followers();

    /** Returns calls that have followed one, since the bulkhead was built. */
    long hits();
  }

  /** One deployment, as this replica sees it. */
  sealed interface DeploymentStats permits Snapshots.DeploymentStats {
    /** Returns whether failures have taken it out, so that it gets only probes. */
    boolean out();

    /** Returns the calls and attempts that are running on it. */
    int inFlight();

    /** Returns the calls and attempts that it has been given. */
    long started();

    /** Returns how many of those failed in a way that counts towards taking it out. */
    long failed();

    /** Returns its quota, and what feedback has taught of it. */
    QuotaStats quota();
  }
}
