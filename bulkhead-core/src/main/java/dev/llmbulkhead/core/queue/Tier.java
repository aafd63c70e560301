package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.ClassAccount;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The flows of one priority in one class, which share equally: the least served goes next. */
final class Tier {
  private final ClassAccount account;
  private final Map<@Nullable String, Flow> flows = new HashMap<>();
  private final FlowHeap byTurn = new FlowHeap(FlowHeap.Order.TURN);

  /** Kept only for a class with a token floor, to find a call that fits it. */
  private final FlowHeap bySize = new FlowHeap(FlowHeap.Order.SIZE);

  /**
   * The service that waiting flows have reached. A flow starts from here, so it banks no credit.
   */
  private long clock;

  private int parked;

  Tier(ClassAccount account) {
    this.account = account;
  }

  @Nullable Flow find(@Nullable String tenant) {
    return flows.get(tenant);
  }

  /** Returns the tenant's flow, caught up with the clock unless it has been waiting. */
  Flow join(@Nullable String tenant) {
    Flow flow = flows.get(tenant);
    if (flow == null) {
      flow = new Flow(this, tenant);
      flows.put(tenant, flow);
    }
    if (flow.isEmpty()) {
      flow.settled = Math.max(flow.settled, clock);
    }
    return flow;
  }

  /** Puts a flow in its place after its service or its first waiter changed. */
  void reorder(Flow flow) {
    Waiter head = flow.first;
    if (head == null || flow.parked) {
      byTurn.remove(flow);
      bySize.remove(flow);
    } else {
      byTurn.put(flow, flow.service(), head.arrival);
      if (account.hasTokenFloor()) {
        bySize.put(flow, head.claim.tokens(), head.arrival);
      } else {
        bySize.remove(flow);
      }
    }
  }

  /** Notes that {@code flow} was served in its turn. */
  void served(Flow flow) {
    clock = Math.max(clock, flow.settled);
  }

  /**
   * Forgets a flow that has nothing waiting or running. Its lead over the clock is spread over the
   * remaining flows, so that an endless supply of new tenants still moves the clock on.
   */
  void retireIfIdle(Flow flow) {
    if (flow.isEmpty() && flow.outstanding == 0) {
      flows.remove(flow.tenant);
      clock += Math.ceilDiv(Math.max(0, flow.settled - clock), Math.max(1, flows.size()));
    }
  }

  /** Returns the waiter whose turn it is, among tenants below their cap. */
  @Nullable Waiter head() {
    return firstBelowCap(byTurn);
  }

  /** Returns the smallest first waiter of any flow, if the class has a token floor. */
  @Nullable Waiter smallest() {
    return firstBelowCap(bySize);
  }

  private @Nullable Waiter firstBelowCap(FlowHeap heap) {
    for (Flow flow = heap.first(); flow != null; flow = heap.first()) {
      if (account.checkTenant(flow.head().claim) == null) {
        return flow.head();
      }
      flow.parked = true;
      parked++;
      reorder(flow);
    }
    return null;
  }

  /** Lets the tenant's flow try again, since the tenant now holds less. */
  void unparkTenant(@Nullable String tenant) {
    Flow flow = parked == 0 ? null : flows.get(tenant);
    if (flow != null && flow.parked) {
      unpark(flow);
      reorder(flow);
    }
  }

  /** Time spent at its own cap earns a flow no credit. */
  void unpark(Flow flow) {
    if (flow.parked) {
      flow.parked = false;
      parked--;
      flow.settled = Math.max(flow.settled, clock);
    }
  }

  void limitsChanged() {
    for (Flow flow : flows.values()) {
      unpark(flow);
      reorder(flow);
    }
  }

  void copyWaitersTo(List<Waiter> all) {
    flows.values().forEach(flow -> flow.copyTo(all));
  }
}
