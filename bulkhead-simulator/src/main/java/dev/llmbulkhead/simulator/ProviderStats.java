package dev.llmbulkhead.simulator;

/**
 * What the provider has seen. A call is in flight from its acceptance until just before its last
 * byte is sent, so a client that keeps to a limit is never seen above it.
 *
 * @param received every request, whatever became of it
 * @param refused requests that got an error status, the throttled among them
 * @param throttled requests that got a 429
 * @param tokensInFlight input plus the output cap (without a cap, the output) of calls in flight
 * @param inputTokens the input of every accepted call that has ended
 * @param outputTokens the output of every accepted call that has ended
 */
public record ProviderStats(
    long received,
    long served,
    long refused,
    long throttled,
    long dropped,
    long disconnected,
    int inFlight,
    int peakInFlight,
    long tokensInFlight,
    long peakTokensInFlight,
    long inputTokens,
    long outputTokens) {}
