package dev.llmbulkhead;

import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.usage.Usage;
import java.time.Duration;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Decides, before an LLM call is sent, whether it runs now, waits or is refused.
 *
 * {@snippet :
 * LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(200_000).build();
 *
 * String answer = bulkhead.run(request, call -> {
 *   var reply = client.chat(request);
 *   call.reportUsage(TokenUsage.of(reply.inputTokens(), reply.outputTokens()));
 *   return reply.text();
 * });
 * }
 *
 * <p>A bulkhead is thread-safe, and owns no thread while idle. Make one for each provider quota and
 * share it.
 *
 * <p>It logs refusals to the {@link System.Logger} {@code dev.llmbulkhead.refusals}, one a minute
 * at most for each reason and limit. Changes of its limits go to {@code dev.llmbulkhead.changes},
 * ten a minute at most.
 *
 * <p>An interrupt ends a wait with {@link RejectReason#ABORTED} and leaves the thread's interrupt
 * flag set. A bulkhead never clears a caller's flag and never interrupts a caller's thread.
 *
 * <h2>Nested calls</h2>
 *
 * <p>A call made from the callback of another, on the same bulkhead, needs a slot and tokens of its
 * own while the outer call keeps its. It waits if some other call can still make room, and passes
 * waiters that need its caller's capacity. If only calls that are waiting for nested calls hold
 * what it lacks, it is refused with the constraint {@code NESTING} instead of hanging.
 *
 * <p>That holds at once for a blocking call on the callback's own thread. Other calls may or may
 * not be awaited by the callback: those of {@code runAsync} and {@code acquireAsync}, of threads
 * that it started, and of threads that carry its caller. Such a call waits like any other. If after
 * 30 s the outer call is still running, it counts as nested. A thread that is older than the
 * callback and carries no caller cannot be linked to it, so give its calls a timeout. With shared
 * limits, a nested call that the store denies a slot or tokens is refused once all of this
 * replica's running calls are blocked in that way.
 *
 * <h2>Stages that a callback returns</h2>
 *
 * <p>Each caller, followers included, gets a dependent stage that completes after the release.
 * Cancelling it frees nothing unless that ends the work itself. A stage class that cannot make
 * dependents of its own type is returned as it is. Only a plain {@code CompletableFuture} is shared
 * with followers; for any other class they start again.
 */
public interface LlmBulkhead extends AutoCloseable {
  /**
   * Starts building a bulkhead.
   *
   * @param model the model to estimate for when a request names none
   * @param maxConcurrent how many calls may run at once; 0 admits none until the limits change
   */
  static BulkheadBuilder builder(String model, int maxConcurrent) {
    return new BulkheadBuilder(model, maxConcurrent);
  }

  /** Returns the name used in messages and metrics. */
  String name();

  /** Returns the model that is assumed when a request names none. */
  String model();

  /** Returns the bound on the wait of a call that has no timeout of its own, if there is one. */
  Optional<Duration> queueTimeout();

  /** Returns whether identical calls to {@code run} share one result. */
  boolean deduplicates();

  /**
   * Runs a call with default options. See {@link #run(LlmRequest, CallOptions, BulkheadCallback)}.
   */
  default <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request, BulkheadCallback<T, E> callback) throws E {
    return run(request, CallOptions.defaults(), callback);
  }

  /**
   * Admits a call, runs {@code callback} on this thread, and gives the capacity back however the
   * callback ends.
   *
   * <p>If the callback returns a {@link CompletionStage}, the capacity is held until that stage
   * completes, and the caller gets a dependent stage. Cancelling the dependent frees nothing, since
   * the work goes on.
   *
   * @return the callback's result
   * @throws E the callback's own exception, unwrapped
   * @throws BulkheadRejectedException if the call was refused; the callback has not run
   * @throws BorrowDeadlineException if the call outstayed its deadline on a borrowed slot
   */
  <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request, CallOptions options, BulkheadCallback<T, E> callback) throws E;

  /**
   * Runs a call like {@link #run(LlmRequest, CallOptions, BulkheadCallback)}, and reads its final
   * usage from the result.
   *
   * @param usageOf returns the usage, or null if there is none. If the result is a stage, it is
   *     called once that has completed normally. If it throws, the call still succeeds.
   */
  <T extends @Nullable Object, E extends Exception> T run(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E;

  /**
   * Runs a call without blocking. Once it is admitted, {@code callback} starts the work: on this
   * thread, or after a wait on a virtual thread. The capacity comes back when its stage completes,
   * whatever becomes of the future that is returned.
   *
   * <p>Completing that future from outside, or one derived from it, as {@code cancel} and {@code
   * orTimeout} do, takes a waiting call out of the queue. It does not stop work that has begun.
   * Such calls are never deduplicated, and take no borrowed-slot deadline.
   *
   * @param usageOf reads the final usage from the stage's value, or returns null
   * @return the stage's value or failure, what the callback threw, or a {@link
   *     BulkheadRejectedException}
   */
  <T extends @Nullable Object> CompletableFuture<T> runAsync(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<? extends CompletionStage<T>, ?> callback,
      Function<? super T, @Nullable TokenUsage> usageOf);

  /**
   * Runs a call with default options, and reads no usage from its result. See {@link
   * #runAsync(LlmRequest, CallOptions, BulkheadCallback, Function)}.
   */
  default <T extends @Nullable Object> CompletableFuture<T> runAsync(
      LlmRequest request, BulkheadCallback<? extends CompletionStage<T>, ?> callback) {
    return this.<T>runAsync(request, CallOptions.defaults(), callback, value -> null);
  }

  /**
   * Admits a call whose reply is a stream. The returned stream holds the capacity until a terminal
   * operation ends, or the stream fails or is closed; the callback's stream is then closed too. One
   * that is read through {@code iterator()} and left unfinished must be closed. One that is dropped
   * unclosed is released when it is collected, and counted in {@link BulkheadStats#leakedStreams}.
   *
   * <p>Streams are never deduplicated, and take no borrowed-slot deadline.
   *
   * @param usageOf returns the running totals that an element carries, or null if it has none
   * @throws E the callback's own exception, unwrapped
   * @throws BulkheadRejectedException if the call was refused; the callback has not run
   */
  <T extends @Nullable Object, E extends Exception> Stream<T> stream(
      LlmRequest request,
      CallOptions options,
      BulkheadCallback<? extends Stream<? extends T>, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E;

  /** Asks for a permit with default options. See {@link #acquire(LlmRequest, CallOptions)}. */
  default Admission acquire(LlmRequest request) {
    return acquire(request, CallOptions.defaults());
  }

  /**
   * Asks for a permit, waiting if the queue allows. The caller must release the permit.
   *
   * @return a {@link Permit} or a {@link Rejection}
   */
  Admission acquire(LlmRequest request, CallOptions options);

  /** Asks with default options. See {@link #acquireAsync(LlmRequest, CallOptions)}. */
  default CompletableFuture<Admission> acquireAsync(LlmRequest request) {
    return acquireAsync(request, CallOptions.defaults());
  }

  /**
   * Asks for a permit without blocking, for event loops. After a wait, the future completes on a
   * virtual thread of its own.
   *
   * <p>Completing the returned future from outside, or one derived from it, as {@code cancel} and
   * {@code orTimeout} do, removes the waiter. Prefer {@link #runAsync}, which leaves no permit to
   * release.
   *
   * <p>A permit that is granted just as you give up a derived future, and so never reaches your
   * code, comes back only when it is collected.
   */
  CompletableFuture<Admission> acquireAsync(LlmRequest request, CallOptions options);

  /**
   * Prepares to run many items through this bulkhead as fast as its limits allow.
   *
   * @param items the items, pulled one at a time as room comes free
   * @param toRequest describes an item's call
   */
  <I> Batch<I> batch(Iterable<? extends I> items, Function<? super I, LlmRequest> toRequest);

  /** Previews a call with default options. See {@link #wouldAdmit(LlmRequest, CallOptions)}. */
  default Preview wouldAdmit(LlmRequest request) {
    return wouldAdmit(request, CallOptions.defaults());
  }

  /**
   * Returns what {@code acquire} would decide now. It takes nothing and counts nothing, so the
   * answer may be out of date by the time it is read. It answers for an enforced call, also in
   * observe mode, and does not ask the store of {@linkplain BulkheadBuilder#shareLimits shared
   * limits}.
   */
  Preview wouldAdmit(LlmRequest request, CallOptions options);

  /** Estimates with default options. See {@link #estimate(LlmRequest, CallOptions)}. */
  default Reservation estimate(LlmRequest request) {
    return estimate(request, CallOptions.defaults());
  }

  /**
   * Returns the reservation that admission would use, with or without a budget. Pass it to {@link
   * CallOptions#withReservation} to estimate only once. It follows what the calls of the options'
   * tenant have cost, and ignores their reservation.
   */
  Reservation estimate(LlmRequest request, CallOptions options);

  /**
   * Returns the call of this bulkhead whose callback is running on this thread, if any. A client
   * adapter passes it to {@link CallOptions#within} so that the call is admitted only once.
   */
  Optional<Call> currentCall();

  /**
   * Returns the {@linkplain #currentCall current call} of every bulkhead that has one on this
   * thread, for an adapter that learns only later, on another thread, which bulkhead it needs.
   */
  static Map<LlmBulkhead, Call> currentCalls() {
    return CoreService.get().currentCalls();
  }

  /** Returns the limits in force. */
  Limits limits();

  /**
   * Replaces all the limits at once. This never revokes: running calls go on, and new room goes to
   * waiters at once. It does not block, but for one round trip where {@linkplain
   * BulkheadBuilder#shareLimits limits are shared}; all replicas then adopt them.
   *
   * @param limits usually an edited copy of {@code limits().nextRevision()}
   * @return false, having changed nothing, if the revision is not above the current one
   * @throws IllegalArgumentException if the limits contradict each other, or have other features or
   *     class names than the bulkhead was built with; nothing is changed
   */
  boolean applyLimits(Limits limits);

  /**
   * Changes the token budget alone, at the next revision.
   *
   * @return the limits that this made
   * @throws IllegalStateException if the bulkhead was built without a budget, or its limits are
   *     shared and their store cannot be reached
   * @throws IllegalArgumentException if the budget is above 0 but below the classes' floors
   */
  Limits setBudget(long tokens);

  /**
   * Forgets what has been spent of the quota, and all that replies have taught, pauses included.
   * Where limits are shared, all replicas do. Use it once a provider's wrong figure, or a limit
   * that has been raised, is holding calls back.
   */
  void resetQuota();

  /** Returns what tenants and classes have used and have left, and the means to change that. */
  Usage usage();

  /** Returns the mode of calls that {@linkplain CallOptions#withMode set none} of their own. */
  Mode mode();

  /**
   * Switches between enforcing the limits and observing them, on this replica alone. Running calls
   * go on as they are. A switch to {@link Mode#OBSERVE} also lets go the calls that wait for a
   * limit which it overrides, as bypassed.
   */
  void setMode(Mode mode);

  /** Returns one consistent snapshot of use and counters. */
  BulkheadStats stats();

  /**
   * Describes the present state in a few lines of English: which limit binds, who waits, who was
   * refused, who uses most, and what was learned from the provider. It is for people, and its
   * wording may change. It names tenants, which logs and refusals never do, and holds no prompt.
   *
   * <p>If tenants have allowances it asks their store, and so may block for a round trip.
   */
  String explain();

  /**
   * Adds a listener for all events. Listeners run synchronously, outside any lock, so keep them
   * quick. One that throws is logged and counted, and never fails a call.
   *
   * @return a handle whose {@code close} unsubscribes
   */
  Registration subscribe(Consumer<? super BulkheadEvent> listener);

  /** Adds a listener for one type of event. See {@link #subscribe(Consumer)}. */
  default <T extends BulkheadEvent> Registration subscribe(
      Class<T> type, Consumer<? super T> listener) {
    Objects.requireNonNull(type, "type");
    Objects.requireNonNull(listener, "listener");
    return subscribe(
        event -> {
          if (type.isInstance(event)) {
            listener.accept(type.cast(event));
          }
        });
  }

  /**
   * Refuses all waiters and all later calls with {@link RejectReason#SHUTDOWN}. It neither waits
   * for running calls nor interrupts them: follow it with {@link #drain()}. Closing again does
   * nothing.
   */
  @Override
  void close();

  /**
   * Waits until no call is running or waiting and the last release listener has returned.
   *
   * @throws IllegalStateException if called from this bulkhead's own callback or listener
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  void drain() throws InterruptedException;

  /**
   * Waits like {@link #drain()}, for {@code timeout} at most. It cancels nothing.
   *
   * @throws IllegalStateException if called from this bulkhead's own callback or listener
   * @throws InterruptedException if this thread is interrupted; its flag stays set
   */
  DrainResult drain(Duration timeout) throws InterruptedException;
}
