package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.monitor.BulkheadStats;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tag;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.TimeGauge;
import io.micrometer.core.instrument.Timer;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import java.util.function.ToLongFunction;

/** Makes the meters of one bulkhead in one registry, with their common prefix and tags. */
final class Meters {
  private final Scrapes scrapes;
  private final MeterRegistry registry;
  private final String prefix;
  private final Tags tags;
  private final Queue<Meter> made;

  Meters(Scrapes scrapes, MeterRegistry registry, Tags tags) {
    this(scrapes, registry, "llm.bulkhead.", tags, new ConcurrentLinkedQueue<>());
  }

  private Meters(
      Scrapes scrapes, MeterRegistry registry, String prefix, Tags tags, Queue<Meter> made) {
    this.scrapes = scrapes;
    this.registry = registry;
    this.prefix = prefix;
    this.tags = tags;
    this.made = made;
  }

  Meters tagged(String key, String value) {
    return new Meters(scrapes, registry, prefix, tags.and(key, value), made);
  }

  Meters tagged(String key, Enum<?> value) {
    return tagged(key, Verdict.word(value));
  }

  Meters prefixed(String more) {
    return new Meters(scrapes, registry, prefix + more, tags, made);
  }

  void gauge(String name, String help, ToLongFunction<BulkheadStats> figure) {
    gaugeOrNaN(name, help, stats -> (double) figure.applyAsLong(stats));
  }

  /** Adds a gauge of a figure that is not always there. */
  void gaugeOrNaN(String name, String help, ToDoubleFunction<BulkheadStats> figure) {
    keep(
        Gauge.builder(prefix + name, scrapes, reading(figure))
            .description(help)
            .tags(tags)
            .register(registry));
  }

  void timeGauge(String name, String help, Function<BulkheadStats, Duration> figure) {
    keep(
        TimeGauge.builder(
                prefix + name,
                scrapes,
                TimeUnit.MILLISECONDS,
                reading(stats -> (double) figure.apply(stats).toMillis()))
            .description(help)
            .tags(tags)
            .register(registry));
  }

  /** Adds a counter that the bulkhead keeps itself, and so has counted since it was built. */
  void total(String name, String help, ToLongFunction<BulkheadStats> figure) {
    keep(
        FunctionCounter.builder(
                prefix + name, scrapes, reading(stats -> (double) figure.applyAsLong(stats)))
            .description(help)
            .tags(tags)
            .register(registry));
  }

  Counter counter(String name, String help) {
    return keep(Counter.builder(prefix + name).description(help).tags(tags).register(registry));
  }

  Timer timer(String name, String help) {
    return keep(Timer.builder(prefix + name).description(help).tags(tags).register(registry));
  }

  DistributionSummary summary(String name, String help) {
    return keep(
        DistributionSummary.builder(prefix + name).description(help).tags(tags).register(registry));
  }

  void removeAll() {
    made.forEach(registry::remove);
  }

  /** Removes the meters that have all of this one's tags. */
  void removeTagged() {
    List<Tag> own = tags.stream().toList();
    List<Meter> tagged = made.stream().filter(it -> it.getId().getTags().containsAll(own)).toList();
    made.removeAll(tagged);
    tagged.forEach(registry::remove);
  }

  private static ToDoubleFunction<Scrapes> reading(ToDoubleFunction<BulkheadStats> figure) {
    var reader = new Object();
    return scrapes -> figure.applyAsDouble(scrapes.statsFor(reader));
  }

  private <M extends Meter> M keep(M meter) {
    made.add(meter);
    return meter;
  }
}
