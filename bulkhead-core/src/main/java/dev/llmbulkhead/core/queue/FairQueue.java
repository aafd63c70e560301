package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Shares capacity by tokens: between classes by weight, then equally between a class's flows.
 *
 * <p>The order is that of the Virtual Token Counter (Sheng et al., "Fairness in Serving Large
 * Language Models"): the least served goes next, and one that starts to wait is first caught up
 * with those who were served meanwhile. Service is the real usage of ended calls plus the
 * reservations of running ones. Catching up looks at real usage alone, so a refund never turns into
 * credit against a newcomer.
 *
 * <p>The call whose turn it is, the <em>front</em>, holds up the others until it fits; that is what
 * keeps a large call from starving. A call held by its own class's ceiling or its tenant's cap is
 * never the front. A call may pass the front only with capacity that is kept for it, a floor or the
 * high-priority reserve, and only while the front would still fit once the calls before it end.
 */
final class FairQueue {
  private final Ledger ledger;
  private final Lane[] lanes;

  /** The service that waiting classes have reached. */
  private double clock;

  /** Tokens reserved by running calls that passed the front with borrowed tokens. */
  private long passedTokens;

  private long arrivals;
  private int waiting;
  private long quotaDelay = Long.MAX_VALUE;

  FairQueue(Ledger ledger) {
    this.ledger = ledger;
    this.lanes = ledger.accounts().stream().map(Lane::new).toArray(Lane[]::new);
  }

  /** Returns what keeps a newcomer from starting: a limit, or the limit of a call ahead of it. */
  @Nullable Obstacle check(Contender claim) {
    Obstacle own = ledger.check(claim);
    if (own != null || waiting == 0) {
      return own;
    }
    // Lining it up for a moment keeps the order written once, for newcomers and waiters alike.
    var trial = new Waiter(claim);
    add(trial);
    boolean goes = Objects.equals(next(), trial);
    Lane front = goes ? null : front();
    Waiter ahead = front == null ? laneOf(claim).head() : front.head();
    remove(trial);
    if (goes) {
      return null;
    }
    return Objects.requireNonNullElse(
        ahead == null ? null : ledger.check(ahead.claim), Obstacle.SLOTS);
  }

  void add(Waiter waiter) {
    Lane lane = laneOf(waiter.claim);
    if (lane.waiting == 0) {
      catchUp(lane);
    }
    waiter.arrival = waiter.turn == 0 ? arrivals++ : Long.MIN_VALUE + waiter.turn;
    lane.add(waiter);
    waiting++;
  }

  /** Takes out a waiter that will not run. */
  void remove(Waiter waiter) {
    boolean led = waiter.previous == null;
    Flow flow = laneOf(waiter.claim).remove(waiter);
    waiting--;
    if (led) {
      flow.tier.reorder(flow);
      flow.tier.retireIfIdle(flow);
    }
  }

  /** Takes out a waiter that {@link #next} picked, and charges its flow. */
  void start(Waiter waiter) {
    Lane lane = laneOf(waiter.claim);
    waiting--;
    charge(lane, lane.remove(waiter), waiter.claim);
  }

  /** Charges the flow of a newcomer that starts without waiting. */
  void start(Contender claim) {
    Lane lane = laneOf(claim);
    if (lane.waiting == 0) {
      catchUp(lane);
    }
    charge(lane, lane.tierOf(claim).join(claim.tenantName()), claim);
  }

  private void charge(Lane lane, Flow flow, Contender claim) {
    if (claim.outOfTurn) {
      // From here on the flag means that the claim is part of passedTokens.
      claim.outOfTurn = borrowsTokens(claim);
      passedTokens += claim.outOfTurn ? claim.cost() : 0;
    } else {
      clock = Math.max(clock, lane.settled);
      flow.tier.served(flow);
    }
    claim.flow = flow;
    lane.outstanding += claim.cost();
    flow.outstanding += claim.cost();
    flow.tier.reorder(flow);
  }

  /** Replaces an ended call's reservation in its flow's service with the tokens that it used. */
  void settle(Contender claim, Flow flow, long used) {
    Lane lane = laneOf(claim);
    passedTokens -= claim.outOfTurn ? claim.cost() : 0;
    lane.outstanding -= claim.cost();
    flow.outstanding -= claim.cost();
    lane.settled += (double) used / lane.account.weight();
    flow.settled += used;
    flow.tier.reorder(flow);
    flow.tier.retireIfIdle(flow);
  }

  /** Notes that the claim's tenant holds less than it did. */
  void freed(Claim claim) {
    Lane lane = laneOf(claim);
    lane.high.unparkTenant(claim.tenantName());
    lane.normal.unparkTenant(claim.tenantName());
  }

  /** Returns a waiter that may start now, if there is one. */
  @Nullable Waiter next() {
    quotaDelay = Long.MAX_VALUE;
    Lane frontLane = front();
    Waiter front = frontLane == null ? null : frontLane.head();
    if (front != null && fits(front)) {
      front.claim.outOfTurn = false;
      return front;
    }
    if (!ledger.protectsCapacity()) {
      return null;
    }
    Waiter passer = null;
    double leastService = Double.POSITIVE_INFINITY;
    for (Lane lane : lanes) {
      Waiter candidate =
          lane.waiting > 0 && lane.service() < leastService ? passerIn(lane, front) : null;
      if (candidate != null) {
        passer = candidate;
        leastService = lane.service();
      }
    }
    if (passer != null) {
      passer.claim.outOfTurn = true;
    }
    return passer;
  }

  /** Returns the least served class whose first waiter is not held by the class's own ceiling. */
  private @Nullable Lane front() {
    Lane front = null;
    long arrival = 0;
    for (Lane lane : lanes) {
      if (lane.waiting == 0) {
        continue;
      }
      Waiter head = lane.head();
      if (head == null || lane.account.checkCeilings(head.claim) != null) {
        catchUp(lane);
      } else if (front == null
          || lane.service() < front.service()
          || (lane.service() == front.service() && head.arrival < arrival)) {
        front = lane;
        arrival = head.arrival;
      }
    }
    return front;
  }

  private @Nullable Waiter passerIn(Lane lane, @Nullable Waiter front) {
    Waiter head = lane.head();
    if (head == null) {
      return null;
    }
    if (!head.equals(front) && mayPass(head, front)) {
      return head;
    }
    if (!lane.account.hasTokenFloor() || !ledger.fitsAboveOwnFloor(head.claim)) {
      return null;
    }
    Waiter small = withinFloor(lane.high.smallest(), head, front);
    return small != null ? small : withinFloor(lane.normal.smallest(), head, front);
  }

  /** Returns {@code waiter} if it may pass the borrower at the head of its own class. */
  private @Nullable Waiter withinFloor(
      @Nullable Waiter waiter, Waiter head, @Nullable Waiter front) {
    return waiter != null
            && !waiter.equals(head)
            && !borrowsTokens(waiter.claim)
            && mayPass(waiter, front)
        ? waiter
        : null;
  }

  private boolean mayPass(Waiter waiter, @Nullable Waiter front) {
    if (!fits(waiter)) {
      return false;
    }
    if (front == null) {
      return true;
    }
    Contender claim = waiter.claim;
    Contender ahead = front.claim;
    if (borrowsTokens(claim)) {
      boolean entitled =
          claim.account().hasFloorSlot()
              || (claim.isHighPriority() && !ahead.isHighPriority() && ledger.hasReserve());
      if (!entitled
          || passedTokens + claim.tokens() + ahead.tokens() > ledger.tokensWhenIdle(ahead)) {
        return false;
      }
    }
    // No floor protects quota, so a passer must leave the front's share of it.
    return noteQuotaDelay(ledger.quotaDelay(ahead, claim));
  }

  private boolean fits(Waiter waiter) {
    Obstacle obstacle = ledger.check(waiter.claim);
    if (obstacle == Obstacle.QUOTA) {
      // At least a moment: the clock may have moved on since the check.
      noteQuotaDelay(Math.max(1, ledger.quotaDelay(waiter.claim)));
    }
    return obstacle == null;
  }

  /** Returns whether there is no delay. */
  private boolean noteQuotaDelay(long delay) {
    if (delay > 0) {
      quotaDelay = Math.min(quotaDelay, delay);
    }
    return delay == 0;
  }

  /** Returns how soon the quota could change what {@link #next} last answered. */
  long quotaDelay() {
    return waiting == 0 ? Long.MAX_VALUE : quotaDelay;
  }

  /**
   * Returns the waiter that gives its place in a full queue to {@code newcomer}, or null if the
   * newcomer's own flow is the one that must give way.
   */
  @Nullable Waiter displacedBy(Claim newcomer) {
    Lane own = laneOf(newcomer);
    Lane fullest = own;
    double share = own.queueShare(1);
    for (Lane lane : lanes) {
      if (lane.queueShare(0) > share) {
        fullest = lane;
        share = lane.queueShare(0);
      }
    }
    Flow longest = fullest.longest();
    Flow ownFlow = own.tierOf(newcomer).find(newcomer.tenantName());
    int ownLength = 1 + (ownFlow == null ? 0 : ownFlow.places);
    return longest == null || (fullest.equals(own) && longest.places <= ownLength)
        ? null
        : longest.newestPlace();
  }

  void limitsChanged() {
    for (Lane lane : lanes) {
      lane.high.limitsChanged();
      lane.normal.limitsChanged();
    }
  }

  void copyWaitersTo(List<Waiter> all) {
    for (Lane lane : lanes) {
      lane.high.copyWaitersTo(all);
      lane.normal.copyWaitersTo(all);
    }
  }

  boolean isEmpty() {
    return waiting == 0;
  }

  private void catchUp(Lane lane) {
    lane.settled = Math.max(lane.settled, clock);
  }

  private static boolean borrowsTokens(Claim claim) {
    return claim.account().tokensBeyondFloor(claim.tokens()) > 0;
  }

  private Lane laneOf(Claim claim) {
    return lanes[claim.account().index()];
  }
}
