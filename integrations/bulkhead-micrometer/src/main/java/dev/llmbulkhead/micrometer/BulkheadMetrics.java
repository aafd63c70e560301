package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.monitor.BulkheadStats;
import io.micrometer.core.instrument.Clock;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/**
 * Shows a bulkhead as meters named {@code llm.bulkhead.*}, tagged with its name. Bulkheads on one
 * registry need different names. Tenants are never tags.
 *
 * <p>The counter {@code refusals} names the {@code limit} and the {@code constraint} that held each
 * call, also after a timeout. A series of it appears with its first refusal, so alert on {@code
 * calls.rejected}, which is there from the start.
 *
 * <p>The gauges {@code allowance.limit} and {@code allowance.used} show the totals of the bulkhead
 * and of each class. They read the usage store at most once a second. A scrape waits a quarter of a
 * second for it, and then shows the answer before. While the store fails they are NaN.
 *
 * {@snippet :
 * BulkheadMetrics.of(bulkhead).bindTo(registry);
 * }
 */
public final class BulkheadMetrics implements MeterBinder, AutoCloseable {
  private final LlmBulkhead bulkhead;
  private final Tags tags;
  private final Map<MeterRegistry, Registration> bindings = new HashMap<>();

  private BulkheadMetrics(LlmBulkhead bulkhead, Iterable<Tag> tags) {
    this.bulkhead = Objects.requireNonNull(bulkhead, "bulkhead");
    this.tags = Tags.of(tags).and("bulkhead", bulkhead.name());
  }

  /** Returns the meters of {@code bulkhead}, to bind. */
  public static BulkheadMetrics of(LlmBulkhead bulkhead) {
    return of(bulkhead, Tags.empty());
  }

  /** Returns the meters of {@code bulkhead}, with more tags on each. */
  public static BulkheadMetrics of(LlmBulkhead bulkhead, Iterable<Tag> tags) {
    return new BulkheadMetrics(bulkhead, tags);
  }

  /** Adds the meters to {@code registry}. Binding to it again does nothing. */
  @Override
  public synchronized void bindTo(MeterRegistry registry) {
    bindings.computeIfAbsent(registry, this::bind);
  }

  /** Removes the meters from every registry, and stops listening. The bulkhead stays open. */
  @Override
  public synchronized void close() {
    bindings.values().forEach(Registration::close);
    bindings.clear();
  }

  private Registration bind(MeterRegistry registry) {
    Clock clock = registry.config().clock();
    // Meters hold this weakly, and the bulkhead holds it as a listener.
    var scrapes = new Scrapes(bulkhead, clock);
    var meters = new Meters(scrapes, registry, tags);
    StatsMeters.register(meters, bulkhead.stats());
    meters.gauge("observing", "1 in observe mode", s -> bulkhead.mode() == Mode.OBSERVE ? 1 : 0);
    var quota =
        new QuotaMeters(
            meters, bulkhead, clock, BulkheadStats::quota, s -> s.limits().maxConcurrent());
    var calls = new CallMeters(meters, bulkhead.limits().classes().keySet());
    var deployments = new DeploymentMeters(meters, bulkhead, clock);
    var allowances = new AllowanceMeters(meters, bulkhead, clock);
    Registration listening =
        bulkhead.subscribe(
            scrapes
                .andThen(calls)
                .andThen(new RefusalMeters(meters))
                .andThen(quota)
                .andThen(deployments)
                .andThen(allowances));
    deployments.update();
    allowances.update();
    return () -> {
      listening.close();
      meters.removeAll();
    };
  }
}
