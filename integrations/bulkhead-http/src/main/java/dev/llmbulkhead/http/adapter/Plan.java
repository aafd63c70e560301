package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.WireRequest;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What to ask of which bulkhead for one request.
 *
 * @param shared whether the request may lead or follow identical ones
 * @param route where it can be sent, or null if it goes wherever its client sends it
 * @param turn the routed call that it is part of, if any
 */
record Plan(
    LlmBulkhead bulkhead,
    WireRequest wire,
    CallOptions options,
    boolean shared,
    @Nullable Route route,
    @Nullable Turn turn) {
  LlmRequest request() {
    return wire.request();
  }

  Plan with(CallOptions options, @Nullable Route route) {
    return new Plan(bulkhead, wire, options, shared, route, turn);
  }

  Plan waitingAtMost(Duration wait) {
    return with(waitingAtMost(wait, bulkhead, options), route);
  }

  /** Bounds a wait that nothing else does. An admitted call's attempts wait as that call may. */
  static CallOptions waitingAtMost(Duration wait, LlmBulkhead bulkhead, CallOptions options) {
    boolean settled =
        options.timeout().isPresent()
            || bulkhead.queueTimeout().isPresent()
            || options.enclosingCall().isPresent();
    return settled ? options : options.withTimeout(wait);
  }

  /**
   * Lets go of the prompt if the request will have to wait, since its client keeps the body too.
   * One that may be shared needs its prompt as its key.
   */
  Plan lightIfWaiting() {
    if (shared) {
      return this;
    }
    Reservation reservation =
        options.reservation().orElseGet(() -> bulkhead.estimate(request(), options));
    CallOptions estimated = options.withReservation(reservation);
    boolean waits = bulkhead.wouldAdmit(request(), estimated).outcome() == Preview.Outcome.QUEUED;
    return new Plan(
        bulkhead,
        waits ? wire.withoutPrompt(bulkhead.limits()) : wire,
        estimated,
        false,
        route,
        turn);
  }

  /** Returns the plan of a request that has waited for identical ones in vain. */
  Plan alone() {
    return with(options.withoutDedup(), route);
  }
}
