package dev.llmbulkhead;

import java.time.Duration;

/**
 * How a timed {@link LlmBulkhead#drain(Duration) drain} ended.
 *
 * @param drained whether all work had ended in time
 * @param inFlight calls still running, bypassed ones included
 * @param pending calls still waiting
 */
public record DrainResult(boolean drained, int inFlight, int pending) {}
