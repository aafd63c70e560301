/**
 * The engine: threads, events and users' code around the ledger and the queue.
 *
 * <p>One lock, in {@code Books}, guards the ledger, the queue and the changing state of every
 * ticket. A method whose name ends in {@code Locked} needs it held. Nothing under the lock blocks
 * or runs users' code: wake-ups, timers and events are deferred until it is released.
 */
package dev.llmbulkhead.core;
