package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.quota.QuotaStats.Level;
import io.micrometer.core.instrument.Clock;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.function.ToLongFunction;

/**
 * The meters of a bulkhead's or a deployment's quota. Its rates can be learned at any time and no
 * event says so, so this looks for new ones as calls end, at most once a second, and on every
 * scrape.
 */
final class QuotaMeters implements Consumer<BulkheadEvent> {
  private static final long LOOK_EVERY_NANOS = 1_000_000_000;

  private record RateKey(Meter meter, Duration period) {
    RateKey(Level level) {
      this(level.rate().meter(), level.rate().period());
    }
  }

  private final Meters meters;
  private final LlmBulkhead bulkhead;
  private final Clock clock;
  private final Function<BulkheadStats, Optional<QuotaStats>> quota;
  private final Set<RateKey> known = ConcurrentHashMap.newKeySet();
  private volatile long nextLook;

  QuotaMeters(
      Meters meters,
      LlmBulkhead bulkhead,
      Clock clock,
      Function<BulkheadStats, Optional<QuotaStats>> quota,
      ToIntFunction<BulkheadStats> configuredSlots) {
    this.meters = meters;
    this.bulkhead = bulkhead;
    this.clock = clock;
    this.quota = quota;
    this.nextLook = clock.monotonicTime();
    meters.gauge("quota.rates", "Rates in force, configured or learned", this::addNewRates);
    meters.timeGauge("quota.pause", "How much longer a 429 holds calls back", s -> of(s).pause());
    meters.gauge(
        "quota.slots",
        "Slots allowed, which overload or the adaptive limit lowers",
        s -> slots(of(s), configuredSlots.applyAsInt(s)));
    meters.gauge(
        "quota.mixed.upstreams",
        "1 while more than one upstream is known",
        s -> of(s).mixedUpstreams() ? 1 : 0);
    feedback("throttled", QuotaStats::throttled);
    feedback("refused", QuotaStats::refused);
    feedback("overloaded", QuotaStats::overloaded);
    feedback("ignored", QuotaStats::ignored);
    addNewRates(bulkhead.stats());
  }

  @Override
  public void accept(BulkheadEvent event) {
    if (event instanceof BulkheadEvent.Reconfigured
        || (event instanceof BulkheadEvent.Released && isTimeToLook())) {
      addNewRates(bulkhead.stats());
    }
  }

  private static int slots(QuotaStats quota, int configured) {
    int capped = quota.concurrencyCap().orElse(configured);
    return Math.min(capped, quota.adaptiveLimit().orElse(capped));
  }

  private boolean isTimeToLook() {
    long now = clock.monotonicTime();
    if (now - nextLook < 0) {
      return false;
    }
    nextLook = now + LOOK_EVERY_NANOS;
    return true;
  }

  private void feedback(String kind, ToLongFunction<QuotaStats> count) {
    meters
        .tagged("kind", kind)
        .total("quota.feedback", "Feedback from the provider", s -> count.applyAsLong(of(s)));
  }

  /** Returns how many rates there are. */
  private long addNewRates(BulkheadStats stats) {
    for (Level level : of(stats).levels()) {
      var key = new RateKey(level);
      if (known.add(key)) {
        rateGauge("quota.limit", "What a period allows", key, each -> each.rate().amount());
        rateGauge("quota.available", "What could be spent now", key, Level::available);
      }
    }
    return of(stats).levels().size();
  }

  private void rateGauge(String name, String help, RateKey key, ToLongFunction<Level> figure) {
    meters
        .tagged("meter", key.meter)
        .tagged("period", key.period.toString())
        .gaugeOrNaN(
            name,
            help,
            stats ->
                of(stats).levels().stream()
                    .filter(level -> key.equals(new RateKey(level)))
                    .mapToDouble(level -> (double) figure.applyAsLong(level))
                    .findFirst()
                    .orElse(Double.NaN));
  }

  private QuotaStats of(BulkheadStats stats) {
    return quota.apply(stats).orElseGet(QuotaStats::none);
  }
}
