package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.Claim;
import dev.llmbulkhead.core.ledger.ClassAccount;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One class in the fair queue: its service so far, and its flows, high priority first. */
final class Lane {
  final ClassAccount account;
  final Tier high;
  final Tier normal;
  private final Ranking byLength = new Ranking();

  /** Tokens that its ended calls used, for each unit of weight. */
  double settled;

  /** Tokens reserved by its running calls. */
  long outstanding;

  int waiting;
  int places;

  /** How often it has been found at its own ceiling. */
  long stalls;

  Lane(ClassAccount account) {
    this.account = account;
    high = new Tier(account);
    normal = new Tier(account);
  }

  Tier tierOf(Claim claim) {
    return claim.isHighPriority() ? high : normal;
  }

  /** Returns the service that it has had for each unit of weight: the lowest goes next. */
  double service() {
    return settled + (double) outstanding / account.weight();
  }

  void add(Waiter waiter) {
    Tier tier = tierOf(waiter.claim);
    Flow flow = tier.join(waiter.claim.tenantName());
    waiter.flow = flow;
    waiter.stalls = stalls + flow.stalls;
    flow.waiters.add(waiter);
    if (flow.head().equals(waiter)) {
      tier.reorder(flow);
    }
    count(waiter, flow, 1);
  }

  /** Takes a waiter out. Its flow stays, for the caller to charge or retire. */
  Flow remove(Waiter waiter) {
    Flow flow = Objects.requireNonNull(waiter.flow);
    if (flow.head().equals(waiter)) {
      flow.tier.unpark(flow);
    }
    flow.waiters.remove(waiter);
    count(waiter, flow, -1);
    return flow;
  }

  private void count(Waiter waiter, Flow flow, int change) {
    waiting += change;
    flow.tier.waiting += change;
    if (waiter.takesPlace()) {
      places += change;
      flow.places += change;
      if (flow.places == 0) {
        byLength.remove(flow);
      } else {
        // Among flows of one length, normal priority gives way first.
        byLength.put(flow, -flow.places, waiter.claim.isHighPriority() ? 1 : 0);
      }
    }
  }

  @Nullable Waiter head() {
    Waiter head = high.head();
    return head != null ? head : normal.head();
  }

  /**
   * Returns its head, whose wait for a deployment begins anew if a limit of its own has held it.
   */
  @Nullable Waiter front() {
    Waiter head = head();
    if (head != null && head.claim.trip != null) {
      long now = stalls + Objects.requireNonNull(head.flow).stalls;
      if (head.stalls != now) {
        head.stalls = now;
        head.claim.trip.restartWait();
      }
    }
    return head;
  }

  @Nullable Flow longest() {
    return byLength.first();
  }

  /** Returns how much of the queue it fills for each unit of weight, with {@code more} waiters. */
  double queueShare(int more) {
    return (double) (places + more) / account.weight();
  }
}
