package dev.llmbulkhead.usage.store;

/**
 * An amount that counts until a time. A store keeps one for each slice: the sum of the amounts, and
 * the latest of the times.
 *
 * @param counter what it counts on
 * @param lapsesAt the first millisecond in which it no longer counts
 * @param amount negative only to correct what was added before
 */
public record Entry(Counter counter, long lapsesAt, long amount) {
  /** Returns the number of its slice. */
  public long slice() {
    return Math.floorDiv(lapsesAt, counter.cycle().sliceMillis());
  }
}
