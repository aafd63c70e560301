package dev.llmbulkhead.monitor;

import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.shared.SharedStats;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * One snapshot of a bulkhead. The figures are of one instant, but for {@code dedup}, {@code
 * hookErrors} and {@code leakedStreams}, which are read just before it.
 *
 * @param limits the limits in force
 * @param closed whether the bulkhead is closed
 * @param inFlight admitted calls that have not ended
 * @param slotsInUse slots held; below {@code inFlight} once borrowed slots are abandoned
 * @param pending calls waiting
 * @param inFlightTokens tokens held
 * @param counters the totals over all classes
 * @param classes each class's use and totals, by name; empty without classes
 * @param remainder what lies above the classes' floors; empty without classes
 * @param bypasses what observe mode let through
 * @param dedup what deduplication shared
 * @param quota the provider's rates; empty unless configured, or feedback or an upstream was seen
 * @param shared the limits shared with other replicas; empty unless they are. All other figures are
 *     those of this replica.
 * @param hookErrors exceptions from listeners, key functions and usage readers
 * @param leakedStreams streams that were dropped unclosed, and released when collected
 */
public record BulkheadStats(
    Limits limits,
    boolean closed,
    int inFlight,
    int slotsInUse,
    int pending,
    long inFlightTokens,
    Counters counters,
    Map<String, ClassStats> classes,
    Optional<Capacity.Remainder> remainder,
    Bypasses bypasses,
    Dedup dedup,
    Optional<QuotaStats> quota,
    Optional<SharedStats> shared,
    long hookErrors,
    long leakedStreams) {

  /** Copies the classes. */
  public BulkheadStats {
    classes = Collections.unmodifiableMap(new LinkedHashMap<>(classes));
  }

  /** Returns the part of the budget that is free; 0 without a budget. */
  public long availableTokens() {
    return Math.max(0, limits.tokenBudget().orElse(0) - inFlightTokens);
  }

  /**
   * One admission class.
   *
   * @param use its limits, and what it holds within and above its floors
   * @param inFlight its admitted calls that have not ended
   * @param pending its calls waiting
   * @param counters its totals
   */
  public record ClassStats(Capacity.ClassUse use, int inFlight, int pending, Counters counters) {}

  /**
   * The calls that observe mode let through.
   *
   * @param byReason how many, for every reason that they would have been refused for
   * @param afterWait how many of them had queued first
   * @param running how many have not ended
   * @param inputTokens the input that the ended ones used
   * @param outputTokens the output that the ended ones used
   */
  public record Bypasses(
      Map<RejectReason, Long> byReason,
      long afterWait,
      int running,
      long inputTokens,
      long outputTokens) {
    /** Copies the map. */
    public Bypasses {
      byReason = Collections.unmodifiableMap(new TreeMap<>(byReason));
    }

    /** Returns the calls bypassed for any reason. */
    public long total() {
      return byReason.values().stream().mapToLong(Long::longValue).sum();
    }
  }

  /**
   * The sharing of identical calls.
   *
   * @param entries calls in flight that can be followed
   * @param followers calls following one now
   * @param hits calls that have followed one, since the bulkhead was built
   */
  public record Dedup(int entries, int followers, long hits) {}
}
