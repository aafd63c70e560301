package dev.llmbulkhead.core.queue;

import org.jspecify.annotations.Nullable;

/** A place in the queue. It is linked in place, so it leaves in constant time. */
public class Waiter {
  final Contender claim;
  @Nullable Waiter previous;
  @Nullable Waiter next;
  @Nullable Flow flow;
  long arrival;

  public Waiter(Contender claim) {
    this.claim = claim;
  }

  /** Returns whether this takes one of the queue's limited places. */
  final boolean takesPlace() {
    return !claim.isPatient() && !claim.isQuotaOnly();
  }
}
