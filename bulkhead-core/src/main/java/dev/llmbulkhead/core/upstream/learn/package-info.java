/**
 * What one upstream's replies have taught. Three rules hold for all of it:
 *
 * <ol>
 *   <li>A guess may delay a call. Only the provider's own statement may refuse one, unless calls
 *       that went against the guess have in fact been failing.
 *   <li>Everything is tested again, by probes at growing intervals, and a success ends or raises
 *       it.
 *   <li>One call's trouble is that call's alone, and errors that come whatever the load slow nobody
 *       down.
 * </ol>
 *
 * <p>Statements are the {@code Gauge} of each reported limit and the stated waits of the {@code
 * Pause}. Guesses are the {@code Pace}, the {@code Crowding} cap and the {@code Spread} by the
 * second. The {@code Learner} asks them all, and tells them what became of each {@code Send}.
 */
package dev.llmbulkhead.core.upstream.learn;
