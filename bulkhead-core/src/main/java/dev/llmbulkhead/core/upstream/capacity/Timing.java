package dev.llmbulkhead.core.upstream.capacity;

/**
 * How long a call took to its first output. For a call that is not streamed, that is all of it.
 *
 * @param sentAt the clock's reading when it was sent
 * @param inFlight the calls in flight then, this one included
 * @param input the tokens that the server had read by the first output
 * @param output the tokens that it had written
 */
record Timing(long sentAt, int inFlight, double seconds, long input, long output) {}
