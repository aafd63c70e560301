package dev.llmbulkhead.usage;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.Periods;
import java.math.BigDecimal;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * One limit on use over time. A {@link Quota} and a {@link SpendLimit} are short ways to write
 * these. Make one yourself to count tokens or requests by the calendar:
 *
 * {@snippet :
 * Allowance monthly = Allowance.of(Unit.TOKENS, 5_000_000, Cycle.month(ZoneId.of("Asia/Tokyo")));
 * }
 *
 * @param unit what is counted
 * @param amount how much each cycle allows; 0 lets nothing through
 * @param cycle when it starts anew
 */
public record Allowance(Unit unit, BigDecimal amount, Cycle cycle) {
  /** Checks the amount, and drops its trailing zeros so that equal limits are equal. */
  public Allowance {
    amount = unit.amount(unit.count(amount));
    Objects.requireNonNull(cycle, "cycle");
  }

  /** Returns an allowance of a whole amount. */
  public static Allowance of(Unit unit, long amount, Cycle cycle) {
    return new Allowance(unit, BigDecimal.valueOf(amount), cycle);
  }

  /**
   * Returns a rolling allowance for each rate of a quota.
   *
   * @throws IllegalArgumentException unless it comes from {@link Quota#settled()} and has no burst
   */
  public static List<Allowance> of(Quota quota) {
    ChargingRule rule = quota.rule();
    if (!rule.equals(ChargingRule.SETTLED)) {
      throw Checks.invalid(
          "the quota of a tenant or class",
          "charged by a provider's rule",
          "made with Quota.settled(), since it counts what was really used");
    }
    return quota.rates().stream().map(Allowance::of).toList();
  }

  private static Allowance of(Rate rate) {
    if (rate.burst() != rate.amount()) {
      throw Checks.invalid(
          "the burst of a tenant's or class's quota",
          rate.burst(),
          "unset: to bound bursts, add a rate with a shorter period");
    }
    return of(Unit.valueOf(rate.meter().name()), rate.amount(), Cycle.rolling(rate.period()));
  }

  /** Returns spend limits as allowances of money. */
  public static List<Allowance> of(SpendLimit... limits) {
    return Arrays.stream(limits)
        .map(limit -> new Allowance(Unit.MONEY, limit.amount(), limit.cycle()))
        .toList();
  }

  /** Returns words such as "5000 tokens per hour" or "25 per month in UTC". */
  @Override
  public String toString() {
    return amount.toPlainString()
        + (unit == Unit.MONEY ? "" : " " + unit.words())
        + " per "
        + (cycle.kind() == Cycle.Kind.ROLLING ? Periods.afterPer(cycle.length()) : cycle);
  }
}
