package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.Priority;
import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.ClassAccount;
import org.jspecify.annotations.Nullable;

/** A claim together with its standing among other claims. */
public abstract class Contender extends Claim {
  /** Keeps the service counters far from overflow; no real call comes near it. */
  private static final long MAX_COST = 1L << 32;

  /** The flow that is charged for this call while it runs, if it came through the fair queue. */
  @Nullable Flow flow;

  /** Whether it was picked past a call that the fair order puts first. */
  boolean outOfTurn;

  protected Contender(ClassAccount account, Priority priority) {
    super(account, priority);
  }

  /** Returns whether this waits for every limit and outside the queue's size, as a batch does. */
  public boolean isPatient() {
    return false;
  }

  /** Returns what the flow is charged until the real usage is known. */
  final long cost() {
    return costOf(reserved().total());
  }

  /** Every call costs something, so that empty calls cannot go first for ever. */
  static long costOf(long tokens) {
    return Math.clamp(tokens, 1, MAX_COST);
  }
}
