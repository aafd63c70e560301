package dev.llmbulkhead;

/** Why a call was refused. */
public enum RejectReason {
  /** No slot was free. */
  CONCURRENCY_LIMIT,
  /** The queue was full, or the call gave way to a class or tenant with fewer waiters. */
  QUEUE_LIMIT,
  /** Too few tokens were free. */
  BUDGET_LIMIT,
  /**
   * The provider's, a tenant's or a class's quota had no room, or the provider asked for a pause.
   */
  RATE_LIMIT,
  /** The wait outlasted its timeout. */
  TIMEOUT,
  /** The caller was interrupted, or cancelled its future. */
  ABORTED,
  /** The bulkhead is closed. */
  SHUTDOWN,
  /** The call followed an identical one whose result can be consumed only once. */
  UNSHAREABLE_RESULT,
  /** The bulkhead {@linkplain BulkheadBuilder#requireTenant requires a tenant}, and had none. */
  NO_TENANT,
  /** A spend limit had no room for the call's worst case. */
  SPEND_LIMIT,
  /**
   * A spend limit applies, and the call's model has no {@linkplain BulkheadBuilder#prices price}.
   */
  NO_PRICE,
  /**
   * No deployment may take the call: its options, its state on a server or draining rule all out.
   */
  NO_DEPLOYMENT
}
