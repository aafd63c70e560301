/**
 * A call's life: its arrival, its wait, its reports and its end.
 *
 * <p>{@code Engine} is the only way in, and {@code Guard} owns the one lock. The parts behind it
 * are written as if there were one thread. They never block or run users' code: wake-ups, timers
 * and events go into {@code Effects}, which the guard runs once it has released the lock.
 */
package dev.llmbulkhead.core.engine;
