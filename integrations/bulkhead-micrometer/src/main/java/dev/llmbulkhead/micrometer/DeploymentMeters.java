package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.BulkheadStats.DeploymentStats;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/** The meters of each deployment, which come and go with it. */
final class DeploymentMeters implements Consumer<BulkheadEvent> {
  private final Meters meters;
  private final LlmBulkhead bulkhead;
  private final ReentrantLock lock = new ReentrantLock();
  private final Map<String, Meters> byName = new HashMap<>();

  DeploymentMeters(Meters meters, LlmBulkhead bulkhead) {
    this.meters = meters;
    this.bulkhead = bulkhead;
  }

  @Override
  public void accept(BulkheadEvent event) {
    if (event instanceof BulkheadEvent.Reconfigured) {
      update();
    }
  }

  void update() {
    lock.lock();
    try {
      Set<String> names = bulkhead.limits().deployments().keySet();
      for (String known : Set.copyOf(byName.keySet())) {
        if (!names.contains(known)) {
          Objects.requireNonNull(byName.remove(known)).removeTagged();
        }
      }
      names.forEach(name -> byName.computeIfAbsent(name, this::register));
    } finally {
      lock.unlock();
    }
  }

  private Meters register(String name) {
    Meters own = meters.tagged("deployment", name);
    own.gauge("deployment.running", "Calls running on it", of(name, DeploymentStats::inFlight));
    own.gauge("deployment.out", "1 while it gets only probes", of(name, it -> it.out() ? 1 : 0));
    own.total("deployment.started", "Attempts sent to it", of(name, DeploymentStats::started));
    own.total("deployment.failed", "Attempts that it failed", of(name, DeploymentStats::failed));
    return own;
  }

  /** A scrape may still ask for one that has just been removed. */
  private static ToLongFunction<BulkheadStats> of(
      String name, ToLongFunction<DeploymentStats> figure) {
    return stats -> {
      DeploymentStats own = stats.deployments().get(name);
      return own == null ? 0 : figure.applyAsLong(own);
    };
  }
}
