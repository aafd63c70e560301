package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.Ledger;
import dev.llmbulkhead.core.ledger.Obstacle;
import java.util.Arrays;
import java.util.Objects;
import java.util.stream.Stream;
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

  /** The tokens that it has been served, beside other queues. */
  long served;

  private long quotaDelay = Long.MAX_VALUE;

  FairQueue(Ledger ledger) {
    this.ledger = ledger;
    this.lanes = ledger.accounts().stream().map(Lane::new).toArray(Lane[]::new);
  }

  void add(Waiter waiter) {
    Lane lane = laneOf(waiter.claim);
    catchUpIfIdle(lane);
    waiter.queue = this;
    lane.add(waiter);
  }

  /** Takes out a waiter that will not run. */
  void remove(Waiter waiter) {
    Flow flow = laneOf(waiter.claim).remove(waiter);
    flow.tier.reorder(flow);
    flow.tier.retireIfIdle(flow, 0);
  }

  /** Takes out a waiter that {@link #next} picked, and charges its flow. */
  void start(Waiter waiter) {
    Lane lane = laneOf(waiter.claim);
    charge(lane, lane.remove(waiter), waiter.claim);
  }

  /** Charges the flow of a newcomer that starts without waiting. */
  void start(Contender claim) {
    Lane lane = laneOf(claim);
    catchUpIfIdle(lane);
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
    claim.queue = this;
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
    flow.tier.retireIfIdle(flow, used);
  }

  /** Notes that the claim's tenant holds less than it did. */
  void freed(Claim claim) {
    Lane lane = laneOf(claim);
    lane.high.unparkTenant(claim.tenantName());
    lane.normal.unparkTenant(claim.tenantName());
  }

  /** Returns a waiter that may start now, if there is one. */
  @Nullable Waiter next() {
    Waiter front = front();
    if (front != null && fits(front)) {
      front.claim.outOfTurn = false;
      return front;
    }
    return passer(front);
  }

  /** Returns a waiter that may pass {@code front} on capacity that is kept for it, if any. */
  @Nullable Waiter passer(@Nullable Waiter front) {
    if (!ledger.protectsCapacity()) {
      return null;
    }
    Waiter passer = null;
    double leastService = Double.POSITIVE_INFINITY;
    for (Lane lane : lanes) {
      Waiter candidate = lane.service() < leastService ? passerIn(lane, front) : null;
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

  /** Returns the first waiter of the least served class that is not at its own ceiling. */
  @Nullable Waiter front() {
    Lane front = null;
    long arrival = 0;
    for (Lane lane : lanes) {
      if (lane.waiting == 0) {
        continue;
      }
      Waiter head = lane.head();
      if (head == null || lane.account.checkCeilings(head.claim) != null) {
        lane.stalls += head == null ? 0 : 1;
        catchUp(lane);
      } else if (front == null
          || lane.service() < front.service()
          || (lane.service() == front.service() && head.arrival < arrival)) {
        front = lane;
        arrival = head.arrival;
      }
    }
    return front == null ? null : front.front();
  }

  /** Returns the calls that {@code waiter} stands behind: in its flow, its class and the queue. */
  Stream<Waiter> headsBefore(Waiter waiter) {
    Waiter ofFlow = Objects.requireNonNull(waiter.flow).head();
    return Stream.of(ofFlow, laneOf(waiter.claim).head()).filter(Objects::nonNull);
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
      if (!entitled || passedTokens + claim.need() + ahead.need() > ledger.tokensWhenIdle(ahead)) {
        return false;
      }
    }
    // No floor protects quota, so a passer must leave the front's share of it.
    return noteQuotaDelay(ledger.providers().delayBeside(ahead, claim));
  }

  private boolean fits(Waiter waiter) {
    Obstacle obstacle = ledger.check(waiter.claim);
    noteQuotaDelay(ledger.providers().delay(waiter.claim, obstacle));
    return obstacle == null;
  }

  /** Returns whether there is no delay. */
  private boolean noteQuotaDelay(long delay) {
    if (delay > 0) {
      quotaDelay = Math.min(quotaDelay, delay);
    }
    return delay == 0;
  }

  /** Returns how soon the quota could change the answers given since this was last asked. */
  long quotaDelay() {
    long delay = quotaDelay;
    quotaDelay = Long.MAX_VALUE;
    return delay;
  }

  /**
   * Returns the waiter that gives its place in a full queue to {@code newcomer}, or null if the
   * newcomer's own flow is the one that must give way. A newcomer to another queue is null.
   */
  @Nullable Waiter displacedBy(@Nullable Claim newcomer) {
    Lane own = newcomer == null ? null : laneOf(newcomer);
    Lane fullest = own == null ? lanes[0] : own;
    double share = fullest.queueShare(own == null ? 0 : 1);
    for (Lane lane : lanes) {
      if (lane.queueShare(0) > share) {
        fullest = lane;
        share = lane.queueShare(0);
      }
    }
    Flow longest = fullest.longest();
    if (newcomer != null && longest != null && fullest.equals(own)) {
      longest = longest.places > 1 + placesOf(newcomer) ? longest : null;
    }
    return longest == null ? null : longest.newestPlace();
  }

  int placesOf(Claim claim) {
    Flow flow = laneOf(claim).tierOf(claim).find(claim.tenantName());
    return flow == null ? 0 : flow.places;
  }

  /** Returns how many of its waiters take a place. */
  int places() {
    return Arrays.stream(lanes).mapToInt(lane -> lane.places).sum();
  }

  void limitsChanged() {
    for (Lane lane : lanes) {
      lane.high.limitsChanged();
      lane.normal.limitsChanged();
    }
  }

  boolean isEmpty() {
    return Arrays.stream(lanes).allMatch(lane -> lane.waiting == 0);
  }

  private void catchUpIfIdle(Lane lane) {
    if (lane.waiting == 0) {
      catchUp(lane);
    }
  }

  private void catchUp(Lane lane) {
    lane.settled = Math.max(lane.settled, clock);
  }

  private static boolean borrowsTokens(Claim claim) {
    return claim.account().tokensBeyondFloor(claim.need()) > 0;
  }

  private Lane laneOf(Claim claim) {
    return lanes[claim.account().index()];
  }
}
