package dev.llmbulkhead.core.batch;

import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.core.engine.CallHandle;
import dev.llmbulkhead.core.engine.Engine;
import dev.llmbulkhead.core.engine.Ticket;

/** The call of one batch item. */
final class ItemCall extends CallHandle implements Batch.ItemCall {
  private final int attempt;
  private final boolean mayPutBack;
  private volatile boolean putBack;

  ItemCall(Engine engine, Ticket ticket, int attempt, int maxPutBacks) {
    super(engine, ticket);
    this.attempt = attempt;
    this.mayPutBack = attempt <= maxPutBacks;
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
