package dev.llmbulkhead.shared;

import dev.llmbulkhead.snapshot.Snapshots;

/**
 * What a replica knows of the shared limits. The totals are those of its last reply from the store.
 */
public sealed interface SharedStats permits Snapshots.SharedStats {
  /** Returns figures that are all 0, for a store to fill in. */
  static SharedStats of(SharedState state) {
    return new Snapshots.SharedStats(state, 0, 0, 0, 0, 0);
  }

  /** Returns whether the store can be reached. */
  SharedState state();

  /** Returns the replicas that share the limits, this one included; 0 before the first reply. */
  int replicas();

  /** Returns slots held by all of them. */
  long slotsInUse();

  /** Returns tokens held by all of them. */
  long inFlightTokens();

  /** Returns how often this replica has lost the store. */
  long outages();

  /** Returns calls that this replica has admitted without the store. */
  long admittedAlone();

  /** Returns a copy with other totals over all replicas. */
  default SharedStats withTotals(int replicas, long slotsInUse, long inFlightTokens) {
    return new Snapshots.SharedStats(
        state(), replicas, slotsInUse, inFlightTokens, outages(), admittedAlone());
  }

  /** Returns a copy with another count of outages. */
  default SharedStats withOutages(long outages) {
    return new Snapshots.SharedStats(
        state(), replicas(), slotsInUse(), inFlightTokens(), outages, admittedAlone());
  }

  /** Returns a copy with another count of calls admitted without the store. */
  default SharedStats withAdmittedAlone(long admittedAlone) {
    return new Snapshots.SharedStats(
        state(), replicas(), slotsInUse(), inFlightTokens(), outages(), admittedAlone);
  }
}
