package dev.llmbulkhead;

import dev.llmbulkhead.request.LlmRequest;
import java.util.Optional;

/** The facts of one admission. None of them changes after the grant. */
public interface CallInfo {
  /**
   * Returns an id in UUID form, unique across processes. A bypassed call's starts with {@code
   * shadow-}.
   */
  String id();

  /** Returns the request. */
  LlmRequest request();

  /** Returns the tokens set aside: the caller's own figure, or the estimate. */
  Reservation reservation();

  /** Returns the revision of the limits at the grant. */
  long revision();

  /** Returns the call's class, or empty if the bulkhead has no classes. */
  Optional<String> admissionClass();

  /** Returns the call's tenant, if it named one. */
  Optional<String> tenant();

  /** Returns the deployment to send it to, or empty if the bulkhead has none. */
  Optional<String> deployment();

  /** Returns the call's priority. */
  Priority priority();

  /** Returns whether the call took a slot beyond its class's floor. */
  boolean borrowedSlot();

  /** Returns how many of the call's tokens lay beyond its class's floor. */
  long borrowedTokens();

  /**
   * Returns the refusal that observe mode overrode, or empty if the call was admitted. A bypassed
   * call holds nothing.
   */
  Optional<Rejection> bypassed();
}
