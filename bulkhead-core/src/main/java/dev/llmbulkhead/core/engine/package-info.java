/**
 * A call's life: its arrival, its wait, its reports and its end.
 *
 * <p>{@code Guard} owns the one lock, and is the only way in. The parts that it holds are written
 * as if there were one thread. They never block or run users' code: wake-ups, timers and events go
 * into {@code Effects}, which the engine runs once it has released the lock.
 */
package dev.llmbulkhead.core.engine;
