package dev.llmbulkhead;

import java.util.Objects;

/**
 * Thrown when a call is refused. Refusals are routine under load, so this carries no stack trace;
 * its message names the bulkhead and the limit.
 */
public final class BulkheadRejectedException extends RuntimeException {
  private final transient Rejection rejection;

  /** Wraps a rejection. */
  public BulkheadRejectedException(Rejection rejection) {
    super(null, null, true, false);
    this.rejection = Objects.requireNonNull(rejection, "rejection");
  }

  /** Returns why the call was refused. */
  public RejectReason reason() {
    return rejection.reason();
  }

  /** Returns the refusal with all its figures. */
  public Rejection rejection() {
    return rejection;
  }

  @Override
  public String getMessage() {
    return rejection.message();
  }

  /** Batch frameworks send failures between processes: the message travels, the figures do not. */
  private Object writeReplace() {
    return new RuntimeException(toString());
  }
}
