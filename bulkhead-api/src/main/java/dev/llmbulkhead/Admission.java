package dev.llmbulkhead;

/** The answer to {@link LlmBulkhead#acquire}: a permit or a rejection. */
public sealed interface Admission permits Permit, Rejection {
  /**
   * Returns the permit.
   *
   * @throws BulkheadRejectedException if this is a rejection
   */
  default Permit orElseThrow() {
    return switch (this) {
      case Permit permit -> permit;
      case Rejection rejection -> throw new BulkheadRejectedException(rejection);
    };
  }
}
