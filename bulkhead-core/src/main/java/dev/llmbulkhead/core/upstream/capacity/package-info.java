/**
 * How many calls at once fill a server that queues what it cannot start, and never refuses. Start
 * at {@link dev.llmbulkhead.core.upstream.capacity.AdaptiveLimit}.
 */
package dev.llmbulkhead.core.upstream.capacity;
