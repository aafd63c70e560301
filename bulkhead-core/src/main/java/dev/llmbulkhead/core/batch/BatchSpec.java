package dev.llmbulkhead.core.batch;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.core.run.Runner;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A batch as the user has described it. Each running method starts a {@link BatchRun}. */
public record BatchSpec<I>(
    Runner runner,
    Iterable<? extends I> items,
    Function<? super I, LlmRequest> toRequest,
    Function<? super I, CallOptions> optionsOf,
    @Nullable Duration limit,
    int putBacks,
    @Nullable Consumer<? super Batch.Progress> listener)
    implements Batch<I> {

  private static final int DEFAULT_PUT_BACKS = 3;

  public static <I> Batch<I> of(
      Runner runner, Iterable<? extends I> items, Function<? super I, LlmRequest> toRequest) {
    Objects.requireNonNull(items, "items");
    Objects.requireNonNull(toRequest, "toRequest");
    return new BatchSpec<I>(
        runner, items, toRequest, item -> CallOptions.defaults(), null, DEFAULT_PUT_BACKS, null);
  }

  @Override
  public Batch<I> optionsByItem(Function<? super I, CallOptions> optionsOf) {
    Objects.requireNonNull(optionsOf, "optionsOf");
    return new BatchSpec<>(runner, items, toRequest, optionsOf, limit, putBacks, listener);
  }

  @Override
  public Batch<I> deadline(Duration deadline) {
    Checks.positive("deadline", deadline);
    return new BatchSpec<>(runner, items, toRequest, optionsOf, deadline, putBacks, listener);
  }

  @Override
  public Batch<I> maxPutBacks(int times) {
    Checks.atLeast("maxPutBacks", times, 0);
    return new BatchSpec<>(runner, items, toRequest, optionsOf, limit, times, listener);
  }

  @Override
  public Batch<I> onProgress(Consumer<? super Batch.Progress> listener) {
    Objects.requireNonNull(listener, "listener");
    return new BatchSpec<>(runner, items, toRequest, optionsOf, limit, putBacks, listener);
  }

  @Override
  public <R extends @Nullable Object, E extends Exception> List<R> run(
      Task<? super I, ? extends R, E> task) throws E, InterruptedException {
    var done = new ArrayList<ItemOutcome.Succeeded<I, R>>();
    this.<R, E>runUntilFailure(task, done::add);
    done.sort(Comparator.comparingLong(ItemOutcome::index));
    return done.stream().<R>map(ItemOutcome.Succeeded::result).toList();
  }

  @Override
  public <R extends @Nullable Object, E extends Exception> Batch.Progress run(
      Task<? super I, ? extends R, E> task, BiConsumer<? super I, ? super R> consumer)
      throws E, InterruptedException {
    Objects.requireNonNull(consumer, "consumer");
    return this.<R, E>runUntilFailure(task, done -> consumer.accept(done.item(), done.result()));
  }

  private <R extends @Nullable Object, E extends Exception> Batch.Progress runUntilFailure(
      Task<? super I, ? extends R, E> task, Consumer<ItemOutcome.Succeeded<I, R>> consumer)
      throws InterruptedException {
    return this.<R>runAll(
        task,
        outcome -> {
          switch (outcome) {
            case ItemOutcome.Succeeded<I, R> done -> consumer.accept(done);
            // The callers declare E. Throwing here closes the scope, which cancels the rest.
            case ItemOutcome.Failed<I, R> failed ->
                throw Runner.<RuntimeException>rethrow(failed.exception());
          }
        });
  }

  @Override
  public <R extends @Nullable Object> List<ItemOutcome<I, R>> runAll(
      Task<? super I, ? extends R, ?> task) throws InterruptedException {
    var outcomes = new ArrayList<ItemOutcome<I, R>>();
    this.<R>runAll(task, outcomes::add);
    outcomes.sort(Comparator.comparingLong(ItemOutcome::index));
    return Collections.unmodifiableList(outcomes);
  }

  @Override
  public <R extends @Nullable Object> Batch.Progress runAll(
      Task<? super I, ? extends R, ?> task, Consumer<? super ItemOutcome<I, R>> consumer)
      throws InterruptedException {
    Objects.requireNonNull(task, "task");
    Objects.requireNonNull(consumer, "consumer");
    return new BatchRun<I, R>(this, task, consumer).run();
  }

  /** The items may be prompts. */
  @Override
  public String toString() {
    return "Batch[" + runner.engine().settings().name() + "]";
  }
}
