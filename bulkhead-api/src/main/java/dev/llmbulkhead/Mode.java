package dev.llmbulkhead;

/** Whether a refusal takes effect. */
public enum Mode {
  /** A refused call does not run. */
  ENFORCE,
  /**
   * A call that would be refused for one of its {@linkplain CallOptions#withShadowReasons shadow
   * reasons} runs anyway, holding nothing. It does not wait in a fair queue; in the default queue
   * it waits for a slot as an enforced call would.
   */
  OBSERVE
}
