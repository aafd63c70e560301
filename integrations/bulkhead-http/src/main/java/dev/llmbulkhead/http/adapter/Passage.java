package dev.llmbulkhead.http.adapter;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.wire.Endpoint;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * One request's way through its bulkhead.
 *
 * <p>Most requests take a permit, and keep it until the caller has read their reply. One that may
 * be deduplicated goes through {@code run} instead, where the leader reads the whole reply and each
 * caller gets a copy to read. Since {@code run} blocks, it moves to a virtual thread of our own
 * whenever the caller must not block or has to notice a cancel.
 */
final class Passage<R, S, E extends Exception> {
  private static final long POLL_MILLIS = 20;

  private final Gate gate;
  private final Transport<R, S, E> transport;
  private final Endpoint endpoint;
  private final Caller caller;
  private final Abort abort = new Abort();

  Passage(Gate gate, Transport<R, S, E> transport, Endpoint endpoint, Caller ambient) {
    this.gate = gate;
    this.transport = transport;
    this.endpoint = endpoint;
    this.caller = ambient.withHeaders(transport.head().headers());
    caller.handle().ifPresent(abort::listenTo);
  }

  R send() throws E {
    try {
      Plan plan = plan(transport.readBody());
      boolean cancellable = transport.mustPoll() || caller.handle().isPresent();
      if (plan == null) {
        abort.done();
        return transport.pass();
      }
      if (plan.shared()) {
        return cancellable ? await(shareAsync(plan)) : share(plan);
      }
      Admission admission =
          cancellable
              ? await(acquireAsync(plan))
              : plan.bulkhead().acquire(plan.request(), plan.options());
      return send(plan, admission.orElseThrow());
    } catch (Throwable thrown) {
      abort.done();
      throw thrown;
    }
  }

  /**
   * The future completes as the caller, so that a follow-up request made by a dependent stage has
   * the same tenant and belongs to the same admitted call.
   */
  CompletableFuture<R> sendAsync(CompletionStage<?> cancelled) {
    CompletableFuture<R> result = Futures.cancelledByDependents();
    var replied = new AtomicBoolean();
    var _ = cancelled.thenRun(abort::fire);
    var _ =
        result.whenComplete(
            (reply, _) -> {
              // Whoever completes it from outside, as cancel and orTimeout do, wants no reply.
              if (reply == null || !replied.get()) {
                abort.fire();
              }
            });
    var _ =
        start()
            .whenComplete(
                (reply, failure) -> {
                  if (failure == null) {
                    replied.set(true);
                    caller.run(() -> result.complete(reply));
                  } else {
                    abort.done();
                    Throwable cause =
                        abort.hasFired() ? Abort.cancellation() : Futures.unwrap(failure);
                    caller.run(() -> result.completeExceptionally(cause));
                  }
                });
    return result;
  }

  private CompletableFuture<R> start() {
    try {
      return transport.readBodyAsync().thenCompose(body -> proceedAsync(plan(body)));
    } catch (Exception e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private CompletableFuture<R> proceedAsync(@Nullable Plan unbounded) {
    if (unbounded == null) {
      abort.done();
      CompletableFuture<R> inFlight = transport.passAsync();
      abort.arm(() -> transport.abort(inFlight));
      return inFlight;
    }
    Plan plan = unbounded.waitingAtMost(gate.longestWait());
    return plan.shared()
        ? shareAsync(plan)
        : acquireAsync(plan).thenCompose(admission -> sendAsync(plan, admission.orElseThrow()));
  }

  private @Nullable Plan plan(Payload body) {
    abort.throwIfFired();
    return gate.plan(transport.head(), body.readAt(endpoint), caller);
  }

  private CompletableFuture<Admission> acquireAsync(Plan plan) {
    CompletableFuture<Admission> admission =
        plan.bulkhead().acquireAsync(plan.request(), plan.options());
    abort.arm(() -> admission.cancel(false));
    return admission;
  }

  // While a request is sent, its permit is the enclosing call, so that an adapted client beneath
  // this one does not wait for a second slot.

  private R send(Plan plan, Permit permit) throws E {
    var attempt = new Attempt(plan.wire(), permit, abort, permit::release);
    try {
      abort.throwIfFired();
      return caller.within(plan.bulkhead(), permit).<R, E>call(() -> transport.send(attempt));
    } catch (Throwable thrown) {
      attempt.close();
      throw thrown;
    }
  }

  private CompletableFuture<R> sendAsync(Plan plan, Permit permit) {
    var attempt = new Attempt(plan.wire(), permit, abort, permit::release);
    try {
      abort.throwIfFired();
      return caller
          .within(plan.bulkhead(), permit)
          .<CompletableFuture<R>, RuntimeException>call(() -> transport.sendAsync(attempt))
          .whenComplete(
              (_, failure) -> {
                if (failure != null) {
                  attempt.close();
                }
              });
    } catch (Throwable thrown) {
      attempt.close();
      throw thrown;
    }
  }

  private CompletableFuture<R> shareAsync(Plan plan) {
    return Futures.onVirtualThread(abort, () -> share(plan));
  }

  private R share(Plan plan) throws E {
    S fetched = plan.bulkhead().<S, E>run(plan.request(), plan.options(), call -> lead(plan, call));
    abort.done();
    abort.throwIfFired();
    return transport.replay(fetched);
  }

  private S lead(Plan plan, Call call) throws E {
    // The interrupt is what cuts this attempt off, so it gets an Abort that never fires.
    try (var attempt =
        new Attempt(
            plan.wire(),
            call,
            new Abort(),
            usage -> {
              if (usage != null) {
                call.reportUsage(usage);
              }
            })) {
      return transport.fetch(attempt);
    } finally {
      if (transport.isCancelled() || abort.hasFired()) {
        // The thread is our own. With its flag set, the followers start again instead of failing.
        Thread.currentThread().interrupt();
      }
    }
  }

  /** Waits for a step to end, and stops it on a cancel or an interrupt. The flag stays set. */
  private <T> T await(CompletableFuture<T> step) throws E {
    boolean interrupted = false;
    try {
      while (true) {
        try {
          return transport.mustPoll() ? step.get(POLL_MILLIS, MILLISECONDS) : step.get();
        } catch (ExecutionException e) {
          abort.throwIfFired();
          throw Futures.<E>rethrow(e.getCause() == null ? e : e.getCause());
        } catch (InterruptedException _) {
          interrupted = true;
          abort.fire();
        } catch (TimeoutException _) {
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
