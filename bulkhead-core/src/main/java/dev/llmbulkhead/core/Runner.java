package dev.llmbulkhead.core;

import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Runs an admitted call's callback, and releases the call when its work has ended. */
final class Runner {
  private final Releases releases;
  private final Hooks hooks;
  private final TimeSource time;

  Runner(Releases releases, Hooks hooks, TimeSource time) {
    this.releases = releases;
    this.hooks = hooks;
    this.time = time;
  }

  <T extends @Nullable Object, E extends Exception> T run(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    T result;
    try {
      result = call(ticket, callback);
    } catch (Throwable thrown) {
      releases.release(ticket, null, false);
      throw thrown;
    }
    return releaseAfter(ticket, result, usageOf);
  }

  /** Calls the callback, under its deadline if it has one. */
  <T extends @Nullable Object, E extends Exception> T call(
      Ticket ticket, BulkheadCallback<T, E> callback) throws E {
    Duration deadline = ticket.options.borrowDeadline().orElse(null);
    return deadline == null
        ? invoke(ticket, callback)
        : new DeadlineRun<>(this, ticket, callback, deadline, time).run();
  }

  /** Releases a call whose callback returned {@code result}: now, or when that stage completes. */
  <T extends @Nullable Object> T releaseAfter(
      Ticket ticket, T result, @Nullable Function<? super T, @Nullable TokenUsage> usageOf) {
    if (result instanceof CompletionStage<?> stage) {
      return releaseOnCompletion(stage, ticket, result, usageOf);
    }
    releases.release(ticket, usageOf == null ? null : hooks.readUsage(usageOf, result), true);
    return result;
  }

  /** Calls the callback on this thread, as the bulkhead's current call. */
  <T extends @Nullable Object, E extends Exception> T invoke(
      Ticket ticket, BulkheadCallback<T, E> callback) throws E {
    RunningCalls running = RunningCalls.onThisThread();
    running.enter(ticket);
    try {
      return callback.run(ticket);
    } finally {
      running.exit();
    }
  }

  @SuppressWarnings("unchecked") // Stages.after keeps the stage's type.
  private <T extends @Nullable Object> T releaseOnCompletion(
      CompletionStage<?> stage,
      Ticket ticket,
      T result,
      @Nullable Function<? super T, @Nullable TokenUsage> usageOf) {
    try {
      return (T)
          Stages.after(
              stage,
              (_, failure) -> {
                boolean read = failure == null && usageOf != null;
                releases.release(
                    ticket,
                    read ? hooks.readUsage(Objects.requireNonNull(usageOf), result) : null,
                    failure == null);
              });
    } catch (Throwable thrown) {
      releases.release(ticket, null, false);
      throw thrown;
    }
  }

  /** Throws what a callback threw on another thread, as the checked type that it declared. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  static <E extends Throwable> E rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }
}
