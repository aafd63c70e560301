package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Kind;
import org.jspecify.annotations.Nullable;

/** A claim together with its standing among other claims. */
public abstract class Contender extends Claim {
  /** Keeps the service counters far from overflow; no real call comes near it. */
  private static final long MAX_COST = 1L << 32;

  // What is charged for this call while it runs, if it came through a fair queue.
  @Nullable FairQueue queue;
  @Nullable Flow flow;

  /** Whether it was picked past a call that the fair order puts first. */
  boolean outOfTurn;

  protected Contender(ClassAccount account, boolean high, @Nullable String tenant, Kind kind) {
    super(account, high, tenant, kind);
  }

  /** Returns whether this is an item of a batch, or an attempt of one. */
  public abstract boolean isBatchWork();

  /** Returns the running call whose callback is blocked until this has run, if there is one. */
  public abstract @Nullable Contender caller();

  @Override
  public final boolean isNested() {
    return caller() != null;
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
