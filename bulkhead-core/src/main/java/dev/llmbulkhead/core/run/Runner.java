package dev.llmbulkhead.core.run;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Outcome;
import dev.llmbulkhead.core.engine.Settings;
import dev.llmbulkhead.core.engine.Ticket;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a call's callback, and ends the call when its work has ended. */
public record Runner(LlmBulkhead bulkhead, Engine engine) {
  /** Returns the call of this bulkhead whose callback is running on this thread, if any. */
  public @Nullable Call currentCall() {
    return RunningCalls.onThisThread().innermostOf(bulkhead);
  }

  /** Begins a call for which this thread is going to block. */
  public Ticket ticket(LlmRequest request, CallOptions options, Kind kind) {
    return ticket(request, options, kind, true);
  }

  /** Begins a call for which no thread is going to block. */
  public Ticket asyncTicket(LlmRequest request, CallOptions options) {
    return ticket(request, options, Kind.CALL, false);
  }

  private Ticket ticket(LlmRequest request, CallOptions options, Kind kind, boolean blocks) {
    Settings settings = engine.settings();
    CallerContext caller = CallerContext.given();
    var ticket = new Ticket(settings, request, caller.complete(options, bulkhead), kind);
    RunningCalls running = RunningCalls.onThisThread();
    Call here = running.innermostOf(bulkhead);
    Ticket origin =
        CallHandle.ticketOf(here != null ? here : caller.workingFor(bulkhead).orElse(null));
    origin = origin != null && origin.isOf(settings) ? origin : running.starterIn(settings);
    ticket.blocksCallback = blocks && running.innermost != null;
    ticket.inCallback = origin != null || running.isInAnyCall();
    if (origin != null) {
      ticket.comesFrom(origin, blocks && here != null);
    }
    return ticket;
  }

  /** Admits a call, blocking while it waits, and runs it. */
  public <T extends @Nullable Object, E extends Exception> T admitAndRun(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    try {
      engine.admit(ticket);
      return run(ticket, callback, usageOf);
    } catch (VirtualMachineError cutOff) {
      engine.fail(ticket, cutOff);
      throw cutOff;
    }
  }

  /** Runs a call that has its verdict, or throws its refusal. */
  public <T extends @Nullable Object, E extends Exception> T run(
      Ticket ticket,
      BulkheadCallback<T, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    throwIfRefused(ticket);
    try {
      return endAfter(ticket, call(ticket, callback), usageOf);
    } catch (Throwable thrown) {
      engine.fail(ticket, thrown);
      throw thrown;
    }
  }

  public static void throwIfRefused(Ticket ticket) {
    Rejection refusal = ticket.refusal();
    if (refusal != null) {
      throw new BulkheadRejectedException(refusal);
    }
  }

  /** Calls the callback, under its deadline if it has one. */
  public <T extends @Nullable Object, E extends Exception> T call(
      Ticket ticket, BulkheadCallback<T, E> callback) throws E {
    Duration deadline = ticket.options().borrowDeadline().orElse(null);
    return deadline == null
        ? invoke(ticket, callback)
        : new DeadlineRun<T, E>(engine, ticket, () -> invoke(ticket, callback), deadline).run();
  }

  /** Calls the callback on this thread, as the bulkhead's current call. */
  <T extends @Nullable Object, E extends Exception> T invoke(
      Ticket ticket, BulkheadCallback<T, E> callback) throws E {
    RunningCalls running = RunningCalls.onThisThread();
    var frame = new RunningCalls.Frame(bulkhead, engine, ticket, running.innermost);
    running.innermost = frame;
    try {
      return callback.run(frame);
    } finally {
      running.innermost = frame.outer;
    }
  }

  /** Ends a call whose callback returned {@code result}: now, or when that stage completes. */
  @SuppressWarnings("unchecked") // Stages.after keeps the stage's type.
  public <T extends @Nullable Object> T endAfter(
      Ticket ticket, T result, Function<? super T, @Nullable TokenUsage> usageOf) {
    if (result instanceof CompletionStage<?> stage) {
      return (T) Stages.after(stage, (value, failure) -> end(ticket, result, failure, usageOf));
    }
    end(ticket, result, null, usageOf);
    return result;
  }

  private <T extends @Nullable Object> void end(
      Ticket ticket,
      T result,
      @Nullable Throwable failure,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    if (failure == null) {
      engine.end(ticket, Outcome.FINISHED, engine.errors().readUsage(usageOf, result));
    } else {
      engine.fail(ticket, failure);
    }
  }

  /** Admits a call whose reply is a stream, which then holds its capacity. */
  public <T extends @Nullable Object, E extends Exception> Stream<T> stream(
      Ticket ticket,
      BulkheadCallback<? extends Stream<? extends T>, E> callback,
      Function<? super T, @Nullable TokenUsage> usageOf)
      throws E {
    try {
      engine.admit(ticket);
      throwIfRefused(ticket);
      return HeldStream.<T>of(
          engine,
          ticket,
          Objects.requireNonNull(invoke(ticket, callback), "the callback's stream"),
          usageOf);
    } catch (Throwable thrown) {
      engine.fail(ticket, thrown);
      throw thrown;
    }
  }

  /** Admits a call, blocking while it waits, and hands its capacity to the caller. */
  public Admission acquire(Ticket ticket) {
    try {
      engine.admit(ticket);
      return HeldPermit.orRefusal(engine, ticket);
    } catch (Throwable thrown) {
      engine.end(ticket, Outcome.UNSENT, null);
      throw thrown;
    }
  }

  public CompletableFuture<Admission> acquireAsync(Ticket ticket) {
    return AwaitedAdmission.<Admission>start(
        engine,
        ticket,
        result -> {
          if (!result.complete(HeldPermit.orRefusal(engine, ticket))) {
            engine.end(ticket, Outcome.UNSENT, null);
          }
        });
  }

  /** Admits a call without blocking, and holds its capacity until its stage completes. */
  public <T extends @Nullable Object> CompletableFuture<T> runAsync(
      Ticket ticket,
      BulkheadCallback<? extends CompletionStage<T>, ?> callback,
      Function<? super T, @Nullable TokenUsage> usageOf) {
    return AwaitedAdmission.<T>start(
        engine,
        ticket,
        result -> {
          BiConsumer<T, @Nullable Throwable> finish =
              (value, failure) -> {
                end(ticket, value, failure, usageOf);
                Stages.complete(result, value, failure);
              };
          try {
            throwIfRefused(ticket);
            var unused =
                Objects.requireNonNull(invoke(ticket, callback), "the callback's stage")
                    .whenComplete(finish);
          } catch (Throwable thrown) {
            engine.fail(ticket, thrown);
            result.completeExceptionally(thrown);
          }
        });
  }

  /** Throws what a callback threw on another thread, as the checked type that it declared. */
  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"})
  public static <E extends Throwable> E rethrow(Throwable thrown) throws E {
    throw (E) thrown;
  }
}
