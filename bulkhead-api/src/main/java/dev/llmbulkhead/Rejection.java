package dev.llmbulkhead;

import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Balance;
import java.time.Duration;
import java.util.Optional;

/** Why a call was refused, with the figures of that instant. It holds no prompt text. */
public sealed interface Rejection extends Admission permits Snapshots.Rejection {
  /** Returns the bulkhead's name. */
  String bulkhead();

  /** Returns the model that the call was for. */
  String model();

  /** Returns what was lacking. */
  RejectReason reason();

  /** Returns whose limit it was; empty if the reason is not a limit. */
  Optional<Constraint> constraint();

  /** Returns the revision of the limits at that instant. */
  long revision();

  /** Returns the capacity at that instant. */
  Capacity capacity();

  /** Returns whether the call could fit an idle bulkhead, and so whether a retry can help. */
  Fit fit();

  /**
   * Returns how long until a quota or allowance could allow the call; empty if that is not known. A
   * wait that the provider stated is passed on however long it is, so bound it before sleeping.
   */
  Optional<Duration> retryAfter();

  /**
   * Returns the rate that had no room, after {@code RATE_LIMIT} or {@code TIMEOUT}; empty if all of
   * this replica's rates had room, as they may in the pause after a 429.
   */
  Optional<Shortfall> shortfall();

  /**
   * Returns the allowance that had no room, if that refused the call or held it until it gave up.
   */
  Optional<Balance> balance();

  /**
   * Whether a call could fit the configured limits if the bulkhead were idle. A limit of 0 counts
   * as a pause, and limits that the provider reports do not count.
   */
  enum Fit {
    /** It could: a later retry may succeed. */
    POSSIBLE,
    /** It could not: no retry will succeed under these limits. */
    NEVER,
    /**
     * It could not, because the request has no maxTokens and the default outputCap is too large.
     */
    NEVER_WITH_DEFAULT_OUTPUT_CAP
  }

  /** The rate, configured or learned, that would hold a call back the longest. */
  sealed interface Shortfall permits Snapshots.Shortfall {
    /** Returns the limit. */
    Rate rate();

    /** Returns what the call would cost on it. */
    long requested();
  }

  /** Returns whether the call could not fit even on an idle bulkhead, so must not be retried. */
  default boolean neverFits() {
    return fit() != Fit.POSSIBLE;
  }

  /** Returns a sentence that names the bulkhead, the limit and the figures. */
  default String message() {
    return RejectionMessage.of(this);
  }
}
