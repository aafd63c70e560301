package dev.llmbulkhead;

import java.util.Optional;

/**
 * What {@link LlmBulkhead#wouldAdmit} found.
 *
 * @param outcome what would happen to the call
 * @param revision the revision of the limits
 * @param capacity the capacity at that instant
 * @param rejection the refusal, if that is the outcome
 */
public record Preview(
    Outcome outcome, long revision, Capacity capacity, Optional<Rejection> rejection) {

  /** What would happen to a call. */
  public enum Outcome {
    /** It would run now. */
    ADMITTED,
    /** It would wait. */
    QUEUED,
    /** It would be refused. */
    REJECTED
  }
}
