package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Kind;
import java.util.Comparator;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** A place in the queue. */
public class Waiter {
  static final Comparator<Waiter> BY_ARRIVAL = Comparator.comparingLong(waiter -> waiter.arrival);

  final Contender claim;
  @Nullable FairQueue queue;
  @Nullable Flow flow;

  /** Its place in the order of arrival, in which those that are back from a turn come first. */
  long arrival = Long.MAX_VALUE;

  /** When it was first given a turn that may be taken back; 0 if it never was. */
  long turn;

  /** How often its class and flow had been at their own limits when that was last looked at. */
  long stalls;

  public Waiter(Contender claim) {
    this.claim = claim;
  }

  /** Returns an empty line of waiters, in the order of their arrival. */
  static NavigableSet<Waiter> line() {
    return new TreeSet<>(BY_ARRIVAL);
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
