package dev.llmbulkhead.shared;

/**
 * What a replica knows of the shared limits. The totals are those of its last reply from the store.
 *
 * @param state whether the store can be reached
 * @param replicas the replicas that share the limits, this one included; 0 before the first reply
 * @param slotsInUse slots held by all of them
 * @param inFlightTokens tokens held by all of them
 * @param outages how often this replica has lost the store
 * @param admittedAlone calls that this replica has admitted without the store
 */
public record SharedStats(
    SharedState state,
    int replicas,
    long slotsInUse,
    long inFlightTokens,
    long outages,
    long admittedAlone) {}
