package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.monitor.WaitTracer;
import org.jspecify.annotations.Nullable;

/** Tells the bulkhead's tracer, if it has one, of each wait. Never under the lock. */
record Traces(String bulkhead, @Nullable WaitTracer tracer, UserCodeErrors errors) {
  void begin(Ticket ticket) {
    if (tracer != null) {
      try {
        ticket.span = tracer.begin(bulkhead);
      } catch (Throwable thrown) {
        errors.failed("tracer", thrown);
      }
    }
  }

  /** Ends the span of a call that has its verdict. */
  void end(Ticket ticket, WaitTracer.Span span, CallInfo call) {
    // A running call must not keep its trace alive.
    ticket.span = null;
    Rejection refusal = ticket.refusal();
    try {
      if (refusal == null) {
        span.granted(call);
      } else {
        span.refused(refusal);
      }
    } catch (Throwable thrown) {
      errors.failed("tracer", thrown);
    }
  }
}
