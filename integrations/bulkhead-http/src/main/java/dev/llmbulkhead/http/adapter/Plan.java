package dev.llmbulkhead.http.adapter;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.wire.WireRequest;
import java.time.Duration;

/**
 * What to ask of which bulkhead for one request.
 *
 * @param shared whether the request may lead or follow identical ones
 */
record Plan(LlmBulkhead bulkhead, WireRequest wire, CallOptions options, boolean shared) {
  LlmRequest request() {
    return wire.request();
  }

  /** Bounds a wait that nothing else does. An admitted call's attempts wait as that call may. */
  Plan waitingAtMost(Duration wait) {
    boolean settled =
        options.timeout().isPresent()
            || bulkhead.queueTimeout().isPresent()
            || options.enclosingCall().isPresent();
    return settled ? this : new Plan(bulkhead, wire, options.withTimeout(wait), shared);
  }

  /** Returns the plan of a request that has waited for identical ones in vain. */
  Plan alone() {
    return new Plan(bulkhead, wire, options.withoutDedup(), shared);
  }
}
