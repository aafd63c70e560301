package dev.llmbulkhead.monitor;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.Rejection;

/**
 * Follows each call from its arrival to its verdict, as a tracing library needs to. Unlike a
 * listener, it is told on the thread that asks, where the caller's own span is known. {@code
 * bulkhead-micrometer} has one.
 *
 * <p>It runs outside any lock, and should be quick. If it throws, that is logged and counted as a
 * listener's failure is, and the call goes on.
 */
@FunctionalInterface
public interface WaitTracer {
  /**
   * Hears that a call, an attempt of one or an item of a batch asks for admission, whether it will
   * have to wait or not. A call that is answered with an identical one's result never asks.
   *
   * @param bulkhead the bulkhead's name
   */
  Span begin(String bulkhead);

  /** One call's wait. Just one of its methods is called, once, and perhaps on another thread. */
  interface Span {
    /** Hears that the call may run: it was admitted, or {@linkplain CallInfo#bypassed bypassed}. */
    void granted(CallInfo call);

    /** Hears that the call was refused, which includes a timeout and a cancel. */
    void refused(Rejection rejection);
  }
}
