package dev.llmbulkhead.core;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.request.LlmRequest;

/** The call of one batch item. It waits for every limit, outside the queue's size. */
final class ItemTicket extends Ticket implements Batch.ItemCall {
  private final int attempt;
  private final boolean mayPutBack;
  private volatile boolean putBack;

  ItemTicket(
      Bulkhead bulkhead, LlmRequest request, CallOptions options, int attempt, int maxPutBacks) {
    super(bulkhead, request, options);
    this.attempt = attempt;
    this.mayPutBack = attempt <= maxPutBacks;
  }

  @Override
  public boolean isPatient() {
    return true;
  }

  @Override
  public int attempt() {
    return attempt;
  }

  @Override
  public boolean putBack() {
    putBack = mayPutBack;
    return mayPutBack;
  }

  boolean isPutBack() {
    return putBack;
  }
}
