package dev.llmbulkhead.core.queue;

import dev.llmbulkhead.core.ledger.ClassAccount;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The flows of one priority in one class, which share equally: the least served goes next. */
final class Tier {
  private final ClassAccount account;
  private final Map<@Nullable String, Flow> flows = new HashMap<>();
  private final Ranking byTurn = new Ranking();

  /** Kept only for a class with a token floor, to find a call that fits it. */
  private final Ranking bySize = new Ranking();

  /**
   * The service that waiting flows have reached. A flow starts from here, so it banks no credit.
   */
  private long clock;

  /** The idle flows that are ahead of the clock, by their service. */
  private final Ranking leaders = new Ranking();

  /** Its waiters. */
  int waiting;

  Tier(ClassAccount account) {
    this.account = account;
  }

  @Nullable Flow find(@Nullable String tenant) {
    return flows.get(tenant);
  }

  /** Returns the tenant's flow, caught up with the clock unless it has been waiting. */
  Flow join(@Nullable String tenant) {
    Flow flow = flows.computeIfAbsent(tenant, name -> new Flow(this, name));
    if (flow.waiters.isEmpty()) {
      leaders.remove(flow);
      flow.settled = Math.max(flow.settled, clock);
    }
    return flow;
  }

  /** Puts a flow in its place after its service or its first waiter changed. */
  void reorder(Flow flow) {
    byTurn.remove(flow);
    bySize.remove(flow);
    if (!flow.waiters.isEmpty() && !flow.parked) {
      Waiter head = flow.head();
      byTurn.put(flow, flow.service(), head.arrival);
      if (account.hasTokenFloor()) {
        bySize.put(flow, head.claim.need(), head.arrival);
      }
    }
  }

  /** Notes that {@code flow} was served in its turn. */
  void served(Flow flow) {
    clock = Math.max(clock, flow.settled);
  }

  /**
   * Forgets a flow that has nothing waiting or running, unless it is ahead of flows that wait: one
   * large call at a time must not go first each time. What it has just {@code used} is spread over
   * the busy flows, so that an endless supply of new tenants still moves the clock on.
   */
  void retireIfIdle(Flow flow, long used) {
    if (flow.waiters.isEmpty() && flow.outstanding == 0) {
      if (waiting == 0) {
        flows.remove(flow.tenant);
      } else {
        leaders.put(flow, flow.settled, 0);
      }
      long lead = Math.clamp(flow.settled - clock, 0, used);
      clock += Math.ceilDiv(lead, Math.max(1, flows.size() - leaders.size()));
    }
    for (Flow idle = leaders.first();
        idle != null && (waiting == 0 || idle.settled <= clock);
        idle = leaders.first()) {
      leaders.remove(idle);
      flows.remove(idle.tenant);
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

  private @Nullable Waiter firstBelowCap(Ranking ranking) {
    for (Flow flow = ranking.first(); flow != null; flow = ranking.first()) {
      if (account.checkTenant(flow.head().claim) == null) {
        return flow.head();
      }
      flow.parked = true;
      reorder(flow);
    }
    return null;
  }

  /** Lets the tenant's flow try again, since the tenant now holds less. */
  void unparkTenant(@Nullable String tenant) {
    Flow flow = flows.get(tenant);
    if (flow != null && flow.parked) {
      unpark(flow);
      reorder(flow);
    }
  }

  /** Time spent at its own cap earns a flow no credit. */
  void unpark(Flow flow) {
    if (flow.parked) {
      flow.parked = false;
      flow.stalls++;
      flow.settled = Math.max(flow.settled, clock);
    }
  }

  void limitsChanged() {
    for (Flow flow : flows.values()) {
      unpark(flow);
      reorder(flow);
    }
  }
}
