package dev.llmbulkhead.http.adapter;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.Caller;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;

/**
 * Asks for one request's permits, in a way that its cancel reaches. A bulkhead fills options in
 * from its thread's caller, who must be this request's and no other.
 */
record Admissions<E extends Exception>(Caller caller, Transport<?, ?, E> transport, Abort abort) {
  private static final long POLL_MILLIS = 20;

  /** Says whether a blocking call can be cancelled by more than an interrupt. */
  boolean cancellable() {
    return transport.mustPoll() || caller.handle().isPresent();
  }

  Admission acquire(Plan plan) throws E {
    if (cancellable()) {
      return await(acquireAsync(plan));
    }
    Turn turn = plan.turn();
    if (turn == null) {
      return acquireUntilInterrupted(plan);
    }
    Permit held = turn.takePermit();
    return held != null ? held : turn.keepOrPassOn(acquireUntilInterrupted(plan));
  }

  Admission acquireUntilInterrupted(Plan plan) {
    return caller.<Admission, RuntimeException>call(
        () -> plan.bulkhead().acquire(plan.request(), plan.options()));
  }

  CompletableFuture<Admission> acquireAsync(Plan plan) {
    Turn turn = plan.turn();
    Permit held = turn == null ? null : turn.takePermit();
    if (held != null) {
      return CompletableFuture.completedFuture(held);
    }
    CompletableFuture<Admission> admission =
        caller.<CompletableFuture<Admission>, RuntimeException>call(
            () -> plan.bulkhead().acquireAsync(plan.request(), plan.options()));
    abort.arm(() -> admission.cancel(false));
    return turn == null ? admission : admission.thenApply(turn::keepOrPassOn);
  }

  /** Waits for a step to end, and stops it on a cancel or an interrupt. The flag stays set. */
  <T> T await(CompletableFuture<T> step) throws E {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return transport.mustPoll() ? step.get(POLL_MILLIS, MILLISECONDS) : step.get();
        } catch (ExecutionException e) {
          abort.throwIfFired();
          throw Futures.<E>rethrow(e.getCause() == null ? e : e.getCause());
        } catch (InterruptedException e) {
          interrupted = true;
          abort.fire();
        } catch (TimeoutException e) {
          if (transport.isCancelled()) {
            abort.fire();
          }
        }
      }
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
