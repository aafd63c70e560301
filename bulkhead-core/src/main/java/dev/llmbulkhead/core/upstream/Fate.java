package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.quota.Feedback;

/** What became of a call at its provider, as far as is known. */
public enum Fate {
  SERVED,
  /** It was turned away, by a provider that works. */
  DECLINED,
  FAILED,
  UNKNOWN,
  UNSENT;

  /** Returns what a piece of feedback says of its call. */
  public static Fate of(Feedback feedback) {
    return switch (feedback) {
      case Feedback.Down down -> FAILED;
      case Feedback.Overloaded busy -> FAILED;
      case Feedback.Refused refused ->
          refused.cause() == Feedback.Refused.Cause.TOO_LARGE ? DECLINED : FAILED;
      case Feedback.Throttled throttled -> DECLINED;
      case Feedback.Unserved unserved -> DECLINED;
      case Feedback.ChargedBy rule -> UNKNOWN;
      case Feedback.Limit limit -> UNKNOWN;
      case Feedback.Served reply -> UNKNOWN;
    };
  }

  public boolean isTurnedAway() {
    return this == DECLINED || this == FAILED;
  }
}
