package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The limits that one upstream has reported: for each meter, one of each order of period. */
final class Gauges {
  private static final long[] PERIOD_ORDERS = {2 * Nanos.SECOND, 10 * Nanos.MINUTE, 4 * Nanos.HOUR};

  final List<Gauge> all = new ArrayList<>(0);

  /**
   * Takes in a reading, and returns its gauge, or null if it was out of date.
   *
   * @param configured the user's rates, which stand in for what the reading leaves out
   */
  @Nullable Gauge read(
      Reading reading,
      Send send,
      Spending spending,
      ChargingRule rule,
      List<Rate> configured,
      long now) {
    Gauge gauge = first(known -> reading.maySpeakOf(known.rate()));
    Rate known =
        gauge != null
            ? gauge.rate()
            : configured.stream().filter(reading::maySpeakOf).findFirst().orElse(null);
    boolean windowed =
        gauge != null ? gauge.isWindowed() : rule.refill() == ChargingRule.Refill.WINDOWED;
    long period =
        reading.period(
            known == null ? Nanos.MINUTE : Nanos.of(known.period()), windowed, now - send.time);
    long amount = reading.limit();
    if (amount < 0) {
      long seen =
          Math.clamp(reading.remaining() + send.price.on(reading.meter()), 1, Checks.MAX_TOKENS);
      amount = Math.max(seen, known == null ? 0 : known.amount());
    }
    var rate = new Rate(reading.meter(), amount, Duration.ofNanos(period), amount);
    if (gauge == null) {
      gauge = first(other -> other.meter == rate.meter() && order(other.rate()) == order(rate));
    }
    if (gauge == null) {
      gauge = new Gauge(reading, rate, rule);
      all.add(gauge);
    }
    return gauge.read(reading, rate, send, spending, rule, now) ? gauge : null;
  }

  @Nullable Gauge first(Predicate<Gauge> wanted) {
    for (Gauge gauge : all) {
      if (wanted.test(gauge)) {
        return gauge;
      }
    }
    return null;
  }

  private static int order(Rate rate) {
    return Math.abs(Arrays.binarySearch(PERIOD_ORDERS, Nanos.of(rate.period())) + 1);
  }
}
