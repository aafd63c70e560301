package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.ChargingRule.Basis;
import dev.llmbulkhead.quota.ChargingRule.Refill;
import dev.llmbulkhead.shared.QuotaCost;

/**
 * What to hold for a call, where the provider counts something other than the reservation.
 *
 * <ul>
 *   <li>Output that is metered as it is produced: holding the cap would leave most of the quota
 *       idle, so we hold the share of it that calls have lately used, and keep a spare for the
 *       largest recent overrun.
 *   <li>Real input that is counted in fixed windows: a window can be filled before any call in it
 *       has ended, so estimates that have lately proved low are scaled up.
 * </ul>
 */
final class Forecast {
  /** Each call weighs this much less than the next: the last 50 or so count. */
  private static final double KEEP = 0.98;

  /** Until calls have been seen, it is as if this many had used exactly their reservation. */
  private static final double PRIOR_CALLS = 2;

  private static final double OUTPUT_MARGIN = 1.2;
  private static final double MOST_INPUT_SCALE = 1.5;

  private final boolean ofOutput;
  private final boolean ofInput;

  private boolean primed;
  private double reserved;
  private double used;
  private double scale = 1;
  private double largestOverrun;

  Forecast(ChargingRule rule) {
    ofOutput = rule.basis() == Basis.AS_PRODUCED;
    ofInput = !ofOutput && rule.refill() == Refill.WINDOWED && rule.refunds();
  }

  long input(Reservation need) {
    return ofInput ? (long) Math.ceil(need.input() * scale) : need.input();
  }

  long output(Reservation need) {
    return ofOutput ? (long) Math.ceil(need.maxOutput() * scale) : need.maxOutput();
  }

  /** Returns what should be left on each meter after a call has been charged. */
  QuotaCost spare() {
    long overrun = (long) largestOverrun;
    return overrun == 0 ? QuotaCost.NONE : new QuotaCost(0, overrun, 0, overrun);
  }

  /** Learns from the complete usage of a call. */
  void observe(Charge charge, TokenUsage usage) {
    long input = usage.input();
    // No call writes more than its cap, so a larger figure must not be held for the next fifty.
    long output = Math.min(usage.output(), 2 * charge.need.maxOutput());
    if (ofOutput && charge.need.maxOutput() > 0) {
      scale = Math.min(1, OUTPUT_MARGIN * ratio(charge.need.maxOutput(), output));
      largestOverrun =
          Math.max(largestOverrun * KEEP, (double) (output - charge.price.outputTokens()));
    } else if (ofInput && charge.need.input() > 0) {
      // One call whose input the server held must not inflate the next fifty.
      long bounded = Math.min(input, 2 * charge.need.input());
      scale = Math.clamp(ratio(charge.need.input(), bounded), 1, MOST_INPUT_SCALE);
    }
  }

  private double ratio(long wasReserved, long wasUsed) {
    if (!primed) {
      primed = true;
      reserved = PRIOR_CALLS * wasReserved;
      used = reserved;
    }
    reserved = reserved * KEEP + wasReserved;
    used = used * KEEP + wasUsed;
    return used / reserved;
  }
}
