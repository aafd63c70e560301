package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.wire.Endpoint;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * One request's way through its bulkhead.
 *
 * <p>Most requests take a permit, and keep it until the caller has read their reply. One that may
 * be deduplicated goes through {@code run} instead, where the leader reads the whole reply and each
 * caller gets a copy to read. Since {@code run} blocks, it moves to a virtual thread of our own
 * whenever the caller must not block or has to notice a cancel.
 */
final class OutgoingRequest<R, S, E extends Exception> {

  private static final int LARGE_BODY_BYTES = 16 << 10;

  private final RequestAdmitter admitter;
  private final Transport<R, S, E> transport;
  private final Payload body;
  private final Caller caller;
  private final Attempt.Origin origin;
  private final Abort abort = new Abort();
  private final Admissions<E> admissions;

  OutgoingRequest(
      RequestAdmitter admitter, Transport<R, S, E> transport, Endpoint endpoint, Caller ambient) {
    this.admitter = admitter;
    this.transport = transport;
    this.caller = admitter.settings().callerOf(transport.head().headers(), ambient);
    this.body = new Payload(endpoint, admitter.hasTargets() || Turn.of(caller) != null);
    this.origin = new Attempt.Origin(caller, transport, admitter);
    this.admissions = new Admissions<>(caller, transport, abort);
    caller.handle().ifPresent(abort::listenTo);
  }

  R send() throws E {
    try {
      transport.readBody(body);
      Plan plan = plan();

      if (plan == null) {
        abort.done();
        return transport.pass();
      }
      if (plan.shared()) {
        return admissions.cancellable() ? admissions.await(shareAsync(plan)) : share(plan);
      }
      return send(plan, admissions.acquire(plan).orElseThrow());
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
    ReplyFuture<R> result = ReplyFuture.cancelledByAnyDependent(caller, abort::fire);
    var unusedCancel = cancelled.thenRun(abort::fire);
    var unused = start().whenComplete((reply, failure) -> result.settle(reply, explained(failure)));
    return result;
  }

  private @Nullable Throwable explained(@Nullable Throwable failure) {
    if (failure == null) {
      return null;
    }
    abort.done();
    return abort.hasFired() ? abort.asFailure() : Futures.unwrap(failure);
  }

  private CompletableFuture<R> start() {
    try {
      CompletableFuture<?> read = transport.readBodyAsync(body);
      abort.arm(() -> read.cancel(false));
      return read.thenCompose(done -> proceedAsync(plan()));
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
    Plan plan = unbounded.waitingAtMost(admitter.settings().longestWait());
    return plan.shared()
        ? shareAsync(plan)
        : admissions
            .acquireAsync(plan)
            .thenCompose(admission -> sendAsync(plan, admission.orElseThrow()));
  }

  private @Nullable Plan plan() {
    abort.throwIfFired();
    Plan plan = admitter.plan(transport, body, caller);
    return plan == null || body.size() < LARGE_BODY_BYTES
        ? plan
        : caller.<Plan, RuntimeException>call(plan::lightIfWaiting);
  }

  // While a request is sent, its permit is the enclosing call, so that an adapted client beneath
  // this one does not wait for a second slot.

  private R send(Plan plan, Permit permit) throws E {
    Route route = plan.route();
    if (route != null) {
      return new Failover<R, E>(origin, plan, route, abort)
          .send(permit, permit::release, transport::hold, admissions::acquire);
    }
    var attempt = new Attempt(origin, plan.wire(), permit, abort, permit::release);
    try {
      attempt.stopIfCancelled();
      return caller.within(plan.bulkhead(), permit).<R, E>call(() -> transport.send(attempt));
    } catch (Throwable thrown) {
      attempt.fail(thrown);
      throw thrown;
    }
  }

  private CompletableFuture<R> sendAsync(Plan plan, Permit permit) {
    Route route = plan.route();
    if (route != null) {
      return new Failover<R, E>(origin, plan, route, abort)
          .sendAsync(permit, transport::holdAsync, admissions::acquireAsync);
    }
    var attempt = new Attempt(origin, plan.wire(), permit, abort, permit::release);
    try {
      attempt.stopIfCancelled();
      attempt.expectBytes();
      return caller
          .within(plan.bulkhead(), permit)
          .<CompletableFuture<R>, RuntimeException>call(() -> transport.sendAsync(attempt))
          .whenComplete(
              (reply, failure) -> {
                if (failure != null) {
                  attempt.fail(failure);
                }
              });
    } catch (Throwable thrown) {
      attempt.fail(thrown);
      throw thrown;
    }
  }

  private CompletableFuture<R> shareAsync(Plan plan) {
    return Futures.onVirtualThread(abort, () -> share(plan));
  }

  private R share(Plan plan) throws E {
    S fetched = caller.<S, E>call(() -> new SharedFetch<>(origin, transport, abort).run(plan));
    abort.done();
    abort.throwIfFired();
    return transport.replay(fetched);
  }
}
