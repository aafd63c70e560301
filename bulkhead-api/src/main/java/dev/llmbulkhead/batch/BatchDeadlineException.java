package dev.llmbulkhead.batch;

import java.time.Duration;

/**
 * Thrown when a batch passed its {@linkplain Batch#deadline deadline}. All its threads have ended.
 */
public final class BatchDeadlineException extends RuntimeException {
  private final long finished;

  /** Describes a job that had finished {@code finished} items when {@code deadline} passed. */
  public BatchDeadlineException(Duration deadline, long finished) {
    super("The batch passed its deadline of " + deadline + " after " + finished + " items");
    this.finished = finished;
  }

  /** Returns how many items had succeeded or failed. */
  public long finished() {
    return finished;
  }
}
