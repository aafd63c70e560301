package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.ClassAccount;
import dev.llmbulkhead.core.ledger.Kind;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import java.util.Arrays;
import java.util.NavigableSet;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * All of a bulkhead's waiters. They are served in this order:
 *
 * <ol>
 *   <li>further attempts of running calls, which wait only for quota;
 *   <li>the default queue, first in, first out, where only a slot is waited for;
 *   <li>the fair queue, where any limit is waited for. It has every call if the bulkhead is fair,
 *       and otherwise just the batches.
 * </ol>
 */
public final class WaitingRoom {
  private final Ledger ledger;
  private final boolean fair;
  private final int[] pendingByClass;
  private final NavigableSet<Waiter> arrivals = Waiter.line();
  private Backlogs backlogs;
  private Nesting nesting;
  private long added;
  private int pending;
  private int placesTaken;

  public WaitingRoom(Ledger ledger, boolean fair) {
    this.ledger = ledger;
    this.fair = fair;
    this.pendingByClass = new int[ledger.accounts().size()];
    this.backlogs = new Backlogs(ledger);
    this.nesting = new Nesting(ledger);
  }

  /** Forgets every waiter, so that all can be added anew. */
  public void clear() {
    arrivals.clear();
    backlogs = new Backlogs(ledger);
    nesting = new Nesting(ledger);
    Arrays.fill(pendingByClass, 0);
    pending = 0;
    placesTaken = 0;
  }

  /** Returns whether {@code claim} waits for any limit, not just for a slot. */
  public boolean waitsForAll(Contender claim) {
    return fair || claim.isBatchWork();
  }

  /** Returns what keeps a newcomer from starting now, or null if nothing does. */
  public @Nullable Obstacle check(Contender claim) {
    // Nobody can barge into the default queue: it is empty whenever a slot is free.
    return waitsForAll(claim) ? backlogs.check(claim) : ledger.check(claim);
  }

  /**
   * Returns whether a call that cannot wait any longer may start after all, because only a guess
   * holds it and the call ahead of it. If so, it keeps that leeway.
   */
  public boolean isHeldByGuess(Contender claim, Leeway leeway) {
    Waiter ahead = backlogs.aheadOf(claim);
    Contender first = ahead == null ? claim : ahead.claim;
    boolean guessed =
        ledger.check(first) == Obstacle.UPSTREAM
            && fitsWith(first, leeway)
            && fitsWith(claim, leeway);
    claim.allow(guessed ? leeway : claim.leeway());
    return guessed;
  }

  private boolean fitsWith(Claim claim, Leeway leeway) {
    Leeway own = claim.leeway();
    claim.allow(leeway);
    boolean fits = ledger.check(claim) == null;
    claim.allow(own);
    return fits;
  }

  /** Returns the call whose lack keeps a waiter in the fair queue: itself, or one ahead of it. */
  public @Nullable Contender firstHeld(Waiter waiter) {
    return Stream.concat(Stream.of(waiter), backlogs.headsBefore(waiter))
        .map(each -> each.claim)
        .filter(claim -> ledger.check(claim) != null)
        .findFirst()
        .orElse(null);
  }

  /** Returns the limit in which only the calls that wait for {@code claim} could make room. */
  public @Nullable Obstacle deadlock(Contender claim) {
    return claim.isNested() ? nesting.deadlock(claim) : null;
  }

  /** Notes that more calls have turned out to be blocked until this waiter has run. */
  public void nest(Waiter waiter) {
    nesting.add(waiter);
  }

  /** Returns how many running calls cannot end before {@code claim} or a nested waiter has run. */
  public int blockedWith(Contender claim) {
    return nesting.blocked(claim).size();
  }

  /** Books a newcomer that may start. */
  public void start(Contender claim) {
    if (waitsForAll(claim) && claim.kind() != Kind.ATTEMPT) {
      backlogs.start(claim);
    }
    ledger.take(claim);
  }

  /** Takes out and books a waiter that may start. */
  public void start(Waiter waiter) {
    remove(waiter, true);
    ledger.take(waiter.claim);
  }

  /** Returns whether {@code claim} needs a place in the queue and none is free. */
  public boolean isFullFor(Contender claim) {
    return claim.kind() == Kind.CALL && placesTaken >= ledger.limits().maxQueue();
  }

  /** Returns the waiter that must give its place in a full queue to {@code newcomer}, if any. */
  public @Nullable Waiter displacedBy(Contender newcomer) {
    return fair ? backlogs.displacedBy(newcomer) : null;
  }

  /** Returns how many places the calls of a claim's tenant take, in its class of the fair queue. */
  public int placesOf(Contender claim) {
    return backlogs.queueOf(claim).placesOf(claim);
  }

  public void add(Waiter waiter) {
    waiter.arrival = waiter.turn == 0 ? added++ : Long.MIN_VALUE + waiter.turn;
    count(waiter, 1);
    nesting.add(waiter);
    if (waitsForAll(waiter.claim)) {
      backlogs.add(waiter);
    } else {
      arrivals.add(waiter);
    }
  }

  /** Takes out a waiter that will not run. */
  public void remove(Waiter waiter) {
    remove(waiter, false);
  }

  private void remove(Waiter waiter, boolean starting) {
    count(waiter, -1);
    nesting.remove(waiter);
    if (waitsForAll(waiter.claim)) {
      backlogs.remove(waiter, starting);
    } else {
      arrivals.remove(waiter);
    }
  }

  /**
   * Returns the next waiter whose wait is over, if any. One that {@linkplain #waitsForAll waits for
   * all} limits fits them. One from the default queue has a slot, and has yet to be checked.
   */
  public @Nullable Waiter next() {
    Waiter next = backlogs.nextAttempt();
    if (next == null && !arrivals.isEmpty()) {
      return ledger.hasFreeSlot() ? arrivals.first() : null;
    }
    next = next != null || backlogs.isEmpty() ? next : backlogs.next();
    return next != null ? next : nesting.next(backlogs);
  }

  /**
   * Returns the nanoseconds until time alone could let a waiter go, or {@code Long.MAX_VALUE} if it
   * cannot. It holds just after {@link #next} has returned null.
   */
  public long quotaDelay() {
    return backlogs.delay();
  }

  /** Notes that a running call holds less than it did. */
  public void freed(Contender claim) {
    nesting.changed();
    backlogs.freed(claim);
  }

  /** Charges an ended call's flow, if it has one, with the tokens that it used. */
  public void settle(Contender claim, long used) {
    chargeFlow(claim, Contender.costOf(used));
  }

  /** Undoes {@link #start}, for a call whose grant was not confirmed. */
  public void undo(Contender claim) {
    ledger.undo(claim);
    chargeFlow(claim, 0);
    claim.outOfTurn = false;
    freed(claim);
  }

  private static void chargeFlow(Contender claim, long used) {
    Flow flow = claim.flow;
    FairQueue queue = claim.queue;
    claim.flow = null;
    if (flow != null && queue != null) {
      queue.settle(claim, flow, used);
    }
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
    nesting.changed();
    backlogs.limitsChanged();
  }

  public int pending() {
    return pending;
  }

  public int pending(ClassAccount account) {
    return pendingByClass[account.index()];
  }

  private void count(Waiter waiter, int change) {
    pending += change;
    pendingByClass[waiter.claim.account().index()] += change;
    placesTaken += waiter.takesPlace() ? change : 0;
  }
}
