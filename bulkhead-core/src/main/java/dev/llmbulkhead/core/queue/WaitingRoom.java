package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All of a bulkhead's waiters. They are served from three places, in this order:
 *
 * <ol>
 *   <li>further attempts of running calls, which wait only for quota. They hold slots that the
 *       others may be waiting for, so they must never wait behind those;
 *   <li>the default queue, first in, first out, where only a slot is waited for;
 *   <li>the fair queue, where any limit is waited for. It has every call if the bulkhead is fair,
 *       and otherwise just the batches.
 * </ol>
 */
public final class WaitingRoom {
  private final Ledger ledger;
  private final boolean fair;
  private final Line attempts = new Line();
  private final Line arrivals = new Line();
  private final FairQueue fairQueue;
  private final int[] pendingByClass;
  private int pending;
  private int placesTaken;

  public WaitingRoom(Ledger ledger, boolean fair) {
    this.ledger = ledger;
    this.fair = fair;
    this.fairQueue = new FairQueue(ledger);
    this.pendingByClass = new int[ledger.accounts().size()];
  }

  /** Returns whether {@code claim} waits for any limit, not just for a slot. */
  public boolean waitsForAll(Contender claim) {
    return fair || claim.isPatient();
  }

  /** Returns what keeps a newcomer from starting now, or null if nothing does. */
  public @Nullable Obstacle check(Contender claim) {
    if (!waitsForAll(claim)) {
      // Nobody can barge here: the default queue is empty whenever a slot is free.
      return ledger.check(claim);
    }
    if (!attempts.isEmpty()) {
      return Obstacle.QUOTA;
    }
    return claim.isQuotaOnly() ? ledger.check(claim) : fairQueue.check(claim);
  }

  /** Books a newcomer that {@link #check} has just passed. */
  public void start(Contender claim) {
    if (isShared(claim)) {
      fairQueue.start(claim);
    }
    ledger.take(claim);
  }

  /** Takes out and books a waiter that may start. */
  public void start(Waiter waiter) {
    if (isShared(waiter.claim)) {
      count(waiter, -1);
      fairQueue.start(waiter);
    } else {
      remove(waiter);
    }
    ledger.take(waiter.claim);
  }

  /** Returns whether {@code claim} needs a place in the queue and none is free. */
  public boolean isFullFor(Contender claim) {
    return !claim.isPatient() && !claim.isQuotaOnly() && placesTaken >= ledger.limits().maxQueue();
  }

  /** Returns the waiter that must give its place in a full queue to {@code newcomer}, if any. */
  public @Nullable Waiter displacedBy(Contender newcomer) {
    return fair ? fairQueue.displacedBy(newcomer) : null;
  }

  public void add(Waiter waiter) {
    count(waiter, 1);
    if (isShared(waiter.claim)) {
      fairQueue.add(waiter);
    } else {
      lineOf(waiter).append(waiter);
    }
  }

  /** Takes out a waiter that will not run. */
  public void remove(Waiter waiter) {
    count(waiter, -1);
    if (isShared(waiter.claim)) {
      fairQueue.remove(waiter);
    } else {
      lineOf(waiter).unlink(waiter);
    }
  }

  /**
   * Returns the next waiter whose wait is over, if any. One that {@linkplain #waitsForAll waits for
   * all} limits fits them. One from the default queue has a slot, and has yet to be checked.
   */
  public @Nullable Waiter next() {
    Waiter attempt = attempts.first;
    if (attempt != null && ledger.check(attempt.claim) == null) {
      return attempt;
    }
    if (!arrivals.isEmpty()) {
      return ledger.hasFreeSlot() ? arrivals.first : null;
    }
    return attempt != null || fairQueue.isEmpty() ? null : fairQueue.next();
  }

  /**
   * Returns the nanoseconds until the quota could let a waiter go, or {@code Long.MAX_VALUE} if
   * none waits for it. It holds just after {@link #next} has returned null.
   */
  public long quotaDelay() {
    Waiter attempt = attempts.first;
    if (attempt != null) {
      return Math.max(1, ledger.quotaDelay(attempt.claim));
    }
    return arrivals.isEmpty() ? fairQueue.quotaDelay() : Long.MAX_VALUE;
  }

  /** Notes that a running call holds less than it did. */
  public void freed(Contender claim) {
    if (pending > 0) {
      fairQueue.freed(claim);
    }
  }

  /** Charges an ended call's flow, if it has one, with the tokens that it used. */
  public void settle(Contender claim, long used) {
    Flow flow = claim.flow;
    if (flow != null) {
      claim.flow = null;
      fairQueue.settle(claim, flow, Contender.costOf(used));
    }
  }

  /** Undoes {@link #start}, for a call that the shared limits did not confirm. */
  public void undo(Contender claim) {
    ledger.undo(claim);
    Flow flow = claim.flow;
    if (flow != null) {
      claim.flow = null;
      fairQueue.settle(claim, flow, 0);
      claim.outOfTurn = false;
    }
    freed(claim);
  }

  /** Begins or ends counting a waiter that has been started but may have to come back. */
  public void keepPlace(Waiter waiter, boolean kept) {
    count(waiter, kept ? 1 : -1);
  }

  /** Returns whether anybody waits in the default queue. */
  public boolean hasArrivals() {
    return !arrivals.isEmpty();
  }

  public void limitsChanged() {
    fairQueue.limitsChanged();
  }

  /** Returns a copy of all the waiters. */
  public List<Waiter> waiters() {
    var all = new ArrayList<Waiter>(pending);
    attempts.copyTo(all);
    arrivals.copyTo(all);
    fairQueue.copyWaitersTo(all);
    return all;
  }

  public int pending() {
    return pending;
  }

  public int pending(ClassAccount account) {
    return pendingByClass[account.index()];
  }

  private boolean isShared(Contender claim) {
    return waitsForAll(claim) && !claim.isQuotaOnly();
  }

  private Line lineOf(Waiter waiter) {
    return waiter.claim.isQuotaOnly() ? attempts : arrivals;
  }

  private void count(Waiter waiter, int change) {
    pending += change;
    pendingByClass[waiter.claim.account().index()] += change;
    placesTaken += waiter.takesPlace() ? change : 0;
  }
}
