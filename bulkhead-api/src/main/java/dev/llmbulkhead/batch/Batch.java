package dev.llmbulkhead.batch;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A job of many items; get one from {@link dev.llmbulkhead.LlmBulkhead#batch}. It is immutable, and
 * nothing happens until one of the four running methods is called.
 *
 * {@snippet :
 * List<String> summaries =
 *     bulkhead.batch(documents, doc -> LlmRequest.builder().user(doc.text()).build())
 *         .run((doc, call) -> client.chat(call.request()));
 * }
 *
 * <p>The calling thread pulls an item, waits until it is admitted, and forks a virtual thread for
 * it, which from Java 25 inherits the caller's scoped values. The item waits for room under every
 * limit, outside {@code maxQueue} and with no bound but its own {@linkplain CallOptions#withTimeout
 * timeout}. It is refused only if it can never fit, or the bulkhead closes; then no more items are
 * pulled. Unless the queue is fair, ordinary waiters go first.
 *
 * <p>The source, the consumers and the progress listener all run on the calling thread. However the
 * job ends, its threads have ended and its permits are back when the method returns, except that an
 * item whose stage is still incomplete holds its own until it completes. Items are never
 * deduplicated.
 *
 * <p>A batch keeps one waiter, and in a fair queue it shares by its class and tenant like any other
 * caller. While the source, a consumer or the listener blocks, nothing new starts, and neither a
 * failure nor the deadline is acted on.
 *
 * @param <I> the type of the items
 */
public interface Batch<I> {
  /** Returns a copy whose items all use {@code options}. */
  default Batch<I> options(CallOptions options) {
    Objects.requireNonNull(options, "options");
    return optionsByItem(item -> options);
  }

  /** Returns a copy that works out each item's options, such as its tenant. */
  Batch<I> optionsByItem(Function<? super I, CallOptions> optionsOf);

  /**
   * Returns a copy that stops after {@code deadline}: running items are interrupted, and the
   * running method throws {@link BatchDeadlineException}.
   */
  Batch<I> deadline(Duration deadline);

  /**
   * Returns a copy in which an item may be {@linkplain ItemCall#putBack put back} this many times.
   * The default is 3.
   */
  Batch<I> maxPutBacks(int times);

  /** Returns a copy that tells {@code listener} each time that items have finished. */
  Batch<I> onProgress(Consumer<? super Progress> listener);

  /**
   * Runs every item, and returns the results in input order. The first failure cancels the rest.
   *
   * @throws E the first failure, unwrapped
   * @throws BulkheadRejectedException if an item was refused
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  <R extends @Nullable Object, E extends Exception> List<R> run(
      Task<? super I, ? extends R, E> task) throws E, InterruptedException;

  /**
   * Runs every item, and hands over each result as it finishes, so that memory does not grow with
   * the job. The first failure cancels the rest.
   *
   * @throws E the first failure, unwrapped
   * @throws BulkheadRejectedException if an item was refused
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  <R extends @Nullable Object, E extends Exception> Progress run(
      Task<? super I, ? extends R, E> task, BiConsumer<? super I, ? super R> consumer)
      throws E, InterruptedException;

  /**
   * Runs every item whatever fails, and returns each outcome in input order. An {@link Error} still
   * ends the job.
   *
   * @throws BulkheadRejectedException if the bulkhead closed; the items that were running have
   *     finished
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  <R extends @Nullable Object> List<ItemOutcome<I, R>> runAll(Task<? super I, ? extends R, ?> task)
      throws InterruptedException;

  /**
   * Runs every item whatever fails, and hands over each outcome as it finishes. An {@link Error}
   * still ends the job.
   *
   * @throws BulkheadRejectedException if the bulkhead closed; the items that were running have
   *     finished and been handed over
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  <R extends @Nullable Object> Progress runAll(
      Task<? super I, ? extends R, ?> task, Consumer<? super ItemOutcome<I, R>> consumer)
      throws InterruptedException;

  /**
   * The work for one item.
   *
   * @param <I> the item
   * @param <R> the result
   * @param <E> the checked exception that the work may throw
   */
  @FunctionalInterface
  interface Task<I, R extends @Nullable Object, E extends Exception> {
    /** Does the work. Its capacity comes back when this returns, or a returned stage completes. */
    R run(I item, ItemCall call) throws E;
  }

  /** The call of one item. */
  interface ItemCall extends Call {
    /** Returns 1 for the item's first run, and one more after each time that it was put back. */
    int attempt();

    /**
     * Asks for the item to be admitted and run again, as after a 429. What this run then returns or
     * throws is dropped.
     *
     * @return false if the item has been put back too often; this run's outcome then stands
     */
    boolean putBack();
  }

  /**
   * How far a job has come.
   *
   * @param succeeded items that returned
   * @param failed items that threw or were refused
   * @param running items under way
   * @param putBack how often items were put back
   * @param total how many items there are, if the source is a collection
   * @param elapsed the time since the start
   */
  record Progress(
      long succeeded,
      long failed,
      int running,
      long putBack,
      OptionalLong total,
      Duration elapsed) {
    /** Returns the items that succeeded or failed. */
    public long finished() {
      return succeeded + failed;
    }
  }
}
