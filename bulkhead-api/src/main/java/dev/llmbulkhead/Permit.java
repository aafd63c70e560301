package dev.llmbulkhead;

import org.jspecify.annotations.Nullable;

/**
 * Capacity that its holder must give back. Releasing is idempotent, works from any thread,
 * interrupted or not, and never throws. A permit that nobody can reach any more is released when it
 * is collected, and counted in {@link dev.llmbulkhead.monitor.BulkheadStats#leakedPermits}.
 */
public non-sealed interface Permit extends Admission, Call, AutoCloseable {
  /**
   * Gives back the slot and the tokens. The last report stands as the usage, but as partial usage,
   * since a permit cannot see whether the work succeeded: it neither refunds a quota nor teaches an
   * estimator. Use {@link #release(TokenUsage)} when the final figures are known.
   *
   * @return the tokens that were held but not used; 0 without usage, or if already released
   */
  default long release() {
    return release(null);
  }

  /**
   * Gives back the slot and the tokens, with the provider's final figures.
   *
   * @param usage the final usage, or null if there is none
   * @return the tokens that were held but not used; 0 without usage, or if already released
   */
  long release(@Nullable TokenUsage usage);

  /** Does the same as {@link #release()}. */
  @Override
  default void close() {
    release(null);
  }
}
