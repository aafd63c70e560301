package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Kind;
import org.jspecify.annotations.Nullable;

/** A place in the queue. It is linked in place, so it leaves in constant time. */
public class Waiter {
  final Contender claim;
  @Nullable Waiter previous;
  @Nullable Waiter next;
  @Nullable FairQueue queue;
  @Nullable Flow flow;
  long arrival;

  /** When it was first given a turn that may be taken back; 0 if it never was. */
  long turn;

  public Waiter(Contender claim) {
    this.claim = claim;
  }

  /** Makes this go ahead of those with a later turn or none, whenever it is queued again. */
  public final void keepTurn(long next) {
    turn = turn == 0 ? next : turn;
  }

  /** Returns whether this takes one of the queue's limited places. */
  final boolean takesPlace() {
    return claim.kind() == Kind.CALL;
  }
}
