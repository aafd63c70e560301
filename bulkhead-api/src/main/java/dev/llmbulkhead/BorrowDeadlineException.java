package dev.llmbulkhead;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Thrown when a call outstayed its {@linkplain CallOptions#withBorrowDeadline deadline} on a
 * borrowed slot. The callback has ended by then; what it threw, if anything, is the cause.
 */
public final class BorrowDeadlineException extends RuntimeException {
  private final Duration deadline;
  private final String admissionId;
  private final String admissionClass;
  private final long borrowedTokens;

  /** Describes {@code call}, which passed {@code deadline}. */
  public BorrowDeadlineException(CallInfo call, Duration deadline, @Nullable Throwable cause) {
    super(
        "Call %s of class '%s' passed its deadline of %s on a borrowed slot"
            .formatted(call.id(), call.admissionClass().orElse(""), deadline),
        cause);
    this.deadline = deadline;
    this.admissionId = call.id();
    this.admissionClass = call.admissionClass().orElse("");
    this.borrowedTokens = call.borrowedTokens();
  }

  /** Returns the deadline that passed. */
  public Duration deadline() {
    return deadline;
  }

  /** Returns the id of the call. */
  public String admissionId() {
    return admissionId;
  }

  /** Returns the class of the call. */
  public String admissionClass() {
    return admissionClass;
  }

  /** Returns the tokens that the call had borrowed beside its slot. */
  public long borrowedTokens() {
    return borrowedTokens;
  }
}
