package dev.llmbulkhead.benchmarks.quota;

import java.util.ArrayDeque;
import java.util.Queue;

/**
 * The yardstick: one queue, first in, first out, that sees the providers' counters and outages, and
 * reaches them in no time. No real client can.
 */
final class SeeingBalancer implements Fleet.Balancer {
  /** Refunds come unannounced, so it looks at least this often. */
  private static final long LOOK_EVERY = 50_000_000;

  private final Fleet fleet;
  private final Queue<Fleet.Caller> queue = new ArrayDeque<>();

  SeeingBalancer(Fleet fleet) {
    this.fleet = fleet;
  }

  @Override
  public void offer(Fleet.Caller caller) {
    queue.add(caller);
    if (queue.size() == 1) {
      serve();
    }
  }

  private void serve() {
    while (!queue.isEmpty()) {
      Fleet.Caller first = queue.element();
      int free = fleet.draw(each -> fleet.untilRoom(each, first.job()) == 0);
      if (free >= 0) {
        fleet.place(free, queue.remove());
      } else if (fleet.timeLeft(first) <= 0) {
        fleet.giveUp(queue.remove());
      } else {
        fleet.after(Math.min(LOOK_EVERY, fleet.timeLeft(first)), this::serve);
        return;
      }
    }
  }
}
