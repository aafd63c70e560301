package dev.llmbulkhead.usage;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;

/**
 * The most money that calls may cost in a cycle, in the currency of the {@link Prices}.
 *
 * {@snippet :
 * SpendLimit limit = SpendLimit.perMonth(new BigDecimal("25")).in(ZoneId.of("Europe/Paris"));
 * }
 *
 * @param amount from 0 to 4,000,000, with at most 12 decimals
 * @param cycle when it starts anew
 */
public record SpendLimit(BigDecimal amount, Cycle cycle) {
  /** Checks the amount. */
  public SpendLimit {
    amount = new Allowance(Unit.MONEY, amount, cycle).amount();
  }

  /** Returns a limit for each calendar day, in UTC unless {@link #in} names a zone. */
  public static SpendLimit perDay(BigDecimal amount) {
    return new SpendLimit(amount, Cycle.day(ZoneOffset.UTC));
  }

  /** Returns a limit for each week from Monday, in UTC unless {@link #in} names a zone. */
  public static SpendLimit perWeek(BigDecimal amount) {
    return new SpendLimit(amount, Cycle.week(ZoneOffset.UTC));
  }

  /** Returns a limit for each calendar month, in UTC unless {@link #in} names a zone. */
  public static SpendLimit perMonth(BigDecimal amount) {
    return new SpendLimit(amount, Cycle.month(ZoneOffset.UTC));
  }

  /** Returns a limit for any span of this length. */
  public static SpendLimit rolling(BigDecimal amount, Duration period) {
    return new SpendLimit(amount, Cycle.rolling(period));
  }

  /** Returns a copy that follows the calendar of {@code zone}. */
  public SpendLimit in(ZoneId zone) {
    return new SpendLimit(amount, cycle.in(zone));
  }
}
