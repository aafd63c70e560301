package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.CallInfo;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.BulkheadStats.DeploymentStats;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.Counter;
import java.math.BigDecimal;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;

/** The meters of each deployment, which come and go with it. */
final class DeploymentMeters implements Consumer<BulkheadEvent> {
  private record OfOne(Meters all, QuotaMeters quota, Counter cost) {}

  private final Meters meters;
  private final LlmBulkhead bulkhead;
  private final Clock clock;
  private final ReentrantLock lock = new ReentrantLock();
  private final Map<String, OfOne> byName = new ConcurrentHashMap<>();

  DeploymentMeters(Meters meters, LlmBulkhead bulkhead, Clock clock) {
    this.meters = meters;
    this.bulkhead = bulkhead;
    this.clock = clock;
  }

  @Override
  public void accept(BulkheadEvent event) {
    switch (event) {
      case BulkheadEvent.Reconfigured changed -> {
        update();
        byName.values().forEach(each -> each.quota.accept(changed));
      }
      case BulkheadEvent.Released released -> ended(released.call(), released.cost(), event);
      case BulkheadEvent.BypassReleased released -> ended(released.call(), released.cost(), event);
      default -> {}
    }
  }

  private void ended(CallInfo call, Optional<BigDecimal> cost, BulkheadEvent event) {
    OfOne own = call.deployment().map(byName::get).orElse(null);
    if (own != null) {
      cost.ifPresent(amount -> own.cost.increment(amount.doubleValue()));
      own.quota.accept(event);
    }
  }

  void update() {
    lock.lock();
    try {
      Set<String> names = bulkhead.limits().deployments().keySet();
      for (String known : Set.copyOf(byName.keySet())) {
        if (!names.contains(known)) {
          Objects.requireNonNull(byName.remove(known)).all.removeTagged();
        }
      }
      names.forEach(name -> byName.computeIfAbsent(name, this::register));
    } finally {
      lock.unlock();
    }
  }

  private OfOne register(String name) {
    Meters own = meters.tagged("deployment", name).prefixed("deployment.");
    own.gauge("running", "Calls running on it", of(name, DeploymentStats::inFlight));
    own.gauge("out", "1 while it gets only probes", of(name, it -> it.out() ? 1 : 0));
    own.gauge("draining", "1 while it is drained", s -> limitsOf(name, s).draining() ? 1 : 0);
    own.total("started", "Attempts sent to it", of(name, DeploymentStats::started));
    own.total("failed", "Attempts that it failed", of(name, DeploymentStats::failed));
    var quota =
        new QuotaMeters(
            own,
            bulkhead,
            clock,
            s -> statsOf(name, s).map(DeploymentStats::quota),
            s -> limitsOf(name, s).maxConcurrent().orElse(s.limits().maxConcurrent()));
    return new OfOne(own, quota, own.counter("cost", "What the calls admitted to it cost"));
  }

  private static ToLongFunction<BulkheadStats> of(
      String name, ToLongFunction<DeploymentStats> figure) {
    return stats -> statsOf(name, stats).map(figure::applyAsLong).orElse(0L);
  }

  /** A scrape may still ask for one that has just been removed. */
  private static Optional<DeploymentStats> statsOf(String name, BulkheadStats stats) {
    return Optional.ofNullable(stats.deployments().get(name));
  }

  private static Deployment limitsOf(String name, BulkheadStats stats) {
    return stats.limits().deployments().getOrDefault(name, Deployment.of());
  }
}
