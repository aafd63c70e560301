package dev.llmbulkhead;

import dev.llmbulkhead.quota.Rate;
import java.time.Duration;
import java.util.Optional;

/**
 * Why a call was refused, with the figures of that instant. It holds no prompt text.
 *
 * @param bulkhead the bulkhead's name
 * @param reason what was lacking
 * @param constraint whose limit it was; empty if the reason is not a limit
 * @param revision the revision of the limits at that instant
 * @param capacity the capacity at that instant
 * @param fit whether the call could fit an idle bulkhead, and so whether a retry can help
 * @param retryAfter how long until the quota could allow the call; empty if that is not known
 * @param shortfall the rate that had no room, after {@code RATE_LIMIT} or {@code TIMEOUT}; empty if
 *     all of this replica's rates had room, as they may in the pause after a 429
 */
public record Rejection(
    String bulkhead,
    RejectReason reason,
    Optional<Constraint> constraint,
    long revision,
    Capacity capacity,
    Fit fit,
    Optional<Duration> retryAfter,
    Optional<Shortfall> shortfall)
    implements Admission {

  /** Whether a call could fit if the bulkhead were idle. A limit of 0 counts as a pause. */
  public enum Fit {
    /** It could: a later retry may succeed. */
    POSSIBLE,
    /** It could not: no retry will succeed under these limits. */
    NEVER,
    /**
     * It could not, because the request has no maxTokens and the default outputCap is too large.
     */
    NEVER_WITH_DEFAULT_OUTPUT_CAP
  }

  /**
   * The rate, configured or learned, that would hold a call back the longest.
   *
   * @param rate the limit
   * @param requested what the call would cost on it
   */
  public record Shortfall(Rate rate, long requested) {}

  /** Returns whether the call could not fit even on an idle bulkhead, so must not be retried. */
  public boolean neverFits() {
    return fit != Fit.POSSIBLE;
  }

  /** Returns a sentence that names the bulkhead, the limit and the figures. */
  public String message() {
    return RejectionMessage.of(this);
  }

  @Override
  public String toString() {
    return message();
  }
}
