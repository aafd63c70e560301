package dev.llmbulkhead.core.engine;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.upstream.Fate;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * All that is known of a call when it ends. The ledger, the quota, the queue, the estimator and the
 * listeners each read it from here.
 *
 * @param usage the final figures or the last report; null if there are none
 * @param complete whether that is the whole usage of finished work
 * @param running how long the call ran; zero if no listener was there to want that timed
 */
record Ending(Outcome outcome, @Nullable TokenUsage usage, boolean complete, Duration running) {
  /** No model reads and writes this many tokens in one call. */
  private static final long IMPLAUSIBLE = 20_000_000;

  /** Returns what this says of the deployment that the call ran on. */
  Fate fate() {
    return switch (outcome) {
      case UNSENT -> Fate.UNSENT;
      case UNREACHED -> Fate.FAILED;
      case FINISHED -> Fate.SERVED;
      default -> complete || (usage != null && usage.output() > 0) ? Fate.SERVED : Fate.UNKNOWN;
    };
  }

  /** Returns the ending without usage that can only be a provider's mistake. */
  Ending believable(Reservation reserved) {
    return usage != null && isAbsurd(usage, reserved)
        ? new Ending(outcome, null, false, running)
        : this;
  }

  static boolean isAbsurd(TokenUsage usage, Reservation reserved) {
    return usage.total() > Math.max(IMPLAUSIBLE, 2 * reserved.total());
  }
}
