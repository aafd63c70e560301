/**
 * What a {@link dev.llmbulkhead.usage.UsageStore} deals in. Only a store's author needs this.
 *
 * <p>A store knows no limits, prices or calendars: each {@link Demand} brings its own. For each
 * account and {@link Counter} it keeps the sum of the holds, and what was spent as {@link Entry
 * entries} that lapse. Times are epoch milliseconds, and amounts are {@linkplain
 * dev.llmbulkhead.usage.Unit#count counts} whose sums stop at {@link
 * dev.llmbulkhead.usage.Unit#MOST}.
 *
 * <p>Clocks differ and step back, so a draw goes to the counter's newest entry if that is of a
 * later slice than its own. But entries that lapse more than a cycle and a day after the draw come
 * from a clock that was wrong, and are first moved to the draw's time.
 */
@NullMarked
package dev.llmbulkhead.usage.store;

import org.jspecify.annotations.NullMarked;
