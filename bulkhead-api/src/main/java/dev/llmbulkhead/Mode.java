package dev.llmbulkhead;

/** Whether a refusal takes effect. */
public enum Mode {
  /** A refused call does not run. */
  ENFORCE,
  /**
   * A call that would be refused for one of its {@linkplain CallOptions#withShadowReasons shadow
   * reasons} runs anyway, holding nothing. It does not wait in a fair queue; in the default queue
   * it waits for a slot as an enforced call would.
   *
   * <p>Such a call is bypassed. It spends no configured quota, but its feedback still counts, and
   * so does its use of an allowance. A call counts once: as admitted, rejected or bypassed. {@code
   * SHUTDOWN}, {@code ABORTED} and {@code UNSHAREABLE_RESULT} always take effect.
   *
   * <p>A batch waits for room in this mode too, unless its items have a timeout. {@code acquire}
   * gives a bypassed call a permit; release it, since {@code drain} waits for it.
   */
  OBSERVE
}
