package dev.llmbulkhead.core.upstream.learn;

import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.shared.QuotaCost;
import java.time.Duration;

/** Makes an upstream's calls by hand, for tests of one part of its learning. */
final class Sends {
  /** Times start here and not at 0, where a sum and a difference would be the same. */
  private static final long ORIGIN = 7 * Nanos.DAY;

  final Spending spending = new Spending();
  private long number;

  static long at(double seconds) {
    return ORIGIN + lasting(seconds);
  }

  static long lasting(double seconds) {
    return Math.round(seconds * Nanos.SECOND);
  }

  static QuotaCost price(long input) {
    return new QuotaCost(1, input, input, 0);
  }

  static Rate perMinute(Meter meter, long amount) {
    return new Rate(meter, amount, Duration.ofMinutes(1), amount);
  }

  Send next(long time, long input) {
    return next(time, input, null, 1);
  }

  Send next(long time, long input, String tenant, int inFlight) {
    QuotaCost price = price(input);
    return new Send(++number, time, price, tenant, spending.charge(price, time), inFlight);
  }
}
