package dev.llmbulkhead.shared;

/**
 * A store in which bulkheads of the same name share their slots, token budget, quota and pauses.
 * Give one to {@link dev.llmbulkhead.BulkheadBuilder#shareLimits}; it may serve many bulkheads.
 */
@FunctionalInterface
public interface SharedLimits {
  /**
   * Joins the replicas of a bulkhead. It may block for a bounded time, and returns a gate even if
   * the store cannot be reached.
   *
   * @param name the bulkhead's name
   * @param terms this replica's first limits; the store's own win unless these are newer
   * @param listener hears what other replicas do, perhaps before this method returns
   */
  Gate open(String name, SharedTerms terms, Gate.Listener listener);
}
