package dev.llmbulkhead.batch;

import org.jspecify.annotations.Nullable;

/**
 * How one item of a batch ended. Its {@code toString} leaves out the item, the result and the
 * exception's message, which may all be or quote a prompt.
 *
 * @param <I> the item
 * @param <R> the result
 */
public sealed interface ItemOutcome<I, R extends @Nullable Object> {
  /** Returns the item's position in the source, from 0. */
  long index();

  /** Returns the item. */
  I item();

  /**
   * The item's task returned.
   *
   * @param <I> the item
   * @param <R> the result
   * @param index the item's position in the source
   * @param item the item
   * @param result what the task returned
   */
  record Succeeded<I, R extends @Nullable Object>(long index, I item, R result)
      implements ItemOutcome<I, R> {
    @Override
    public String toString() {
      return "Succeeded[index=" + index + "]";
    }
  }

  /**
   * The item's task threw, its request could not be made, or it was refused.
   *
   * @param <I> the item
   * @param <R> the result that it would have had
   * @param index the item's position in the source
   * @param item the item
   * @param exception what went wrong
   */
  record Failed<I, R extends @Nullable Object>(long index, I item, Exception exception)
      implements ItemOutcome<I, R> {
    @Override
    public String toString() {
      return "Failed[index=" + index + ", exception=" + exception.getClass().getName() + "]";
    }
  }
}
