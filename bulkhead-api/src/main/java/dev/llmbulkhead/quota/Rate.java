package dev.llmbulkhead.quota;

import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Periods;
import java.time.Duration;
import java.util.Locale;
import java.util.Objects;

/**
 * One limit of a {@link Quota}, such as 90,000 tokens a minute.
 *
 * @param meter what is counted
 * @param amount how much each period allows, from 0 to 10^12; 0 lets nothing through
 * @param period longer than zero
 * @param burst how much may be spent at once after a quiet time, from 1 to 10^12 (or 0 if the
 *     amount is 0)
 */
public record Rate(Meter meter, long amount, Duration period, long burst) {
  /** Checks the figures. */
  public Rate {
    Objects.requireNonNull(meter, "meter");
    Checks.tokens("amount", amount);
    Checks.positive("period", period);
    if (Checks.tokens("burst", burst) == 0 && amount > 0) {
      throw Checks.invalid("burst", burst, "at least 1");
    }
  }

  /** Returns the most that one call may cost: the amount, or the burst if that is larger. */
  public long largestCall() {
    return Math.max(amount, burst);
  }

  /** Returns it in words, such as "500 requests per minute, in bursts of 7". */
  @Override
  public String toString() {
    String per = period.equals(Duration.ofDays(1)) ? "day" : Periods.afterPer(period);
    return "%s %s per %s%s"
        .formatted(
            amount,
            meter.name().toLowerCase(Locale.ROOT).replace('_', ' '),
            per,
            burst == amount ? "" : ", in bursts of " + burst);
  }
}
