package dev.llmbulkhead.usage;

import dev.llmbulkhead.spi.Checks;
import java.math.BigDecimal;
import java.util.Locale;
import java.util.Objects;

/** What an {@link Allowance} counts. */
public enum Unit {
  /** Calls that reached the provider and were not turned away. Each attempt is one. */
  REQUESTS,
  /** Input and output tokens, cached or not. */
  TOKENS,
  /** Input tokens, cached or not. */
  INPUT_TOKENS,
  /** Output tokens, reasoning included. */
  OUTPUT_TOKENS,
  /** The currency of the {@link Prices}. */
  MONEY;

  /** The most that is counted, in a store's figures. Two such figures add up without overflow. */
  public static final long MOST = 4_000_000_000_000_000_000L;

  private int decimals() {
    return this == MONEY ? 12 : 0;
  }

  /**
   * Returns an amount as a store counts it: money in 10^-12 of the currency, the rest as it is.
   *
   * @throws IllegalArgumentException if it is negative, too large or has too many decimals
   */
  public long count(BigDecimal amount) {
    BigDecimal most = amount(this == MONEY ? MOST : Checks.MAX_TOKENS);
    if (Objects.requireNonNull(amount, "amount").signum() < 0
        || amount.compareTo(most) > 0
        || amount.stripTrailingZeros().scale() > decimals()) {
      throw Checks.invalid(
          "the amount of " + words(),
          amount,
          "from 0 to " + most + ", with at most " + decimals() + " decimals");
    }
    return amount.movePointRight(decimals()).longValueExact();
  }

  /** Returns the amount that a store's figure stands for, with no trailing zeros. */
  public BigDecimal amount(long count) {
    BigDecimal amount = BigDecimal.valueOf(count, decimals()).stripTrailingZeros();
    return amount.scale() < 0 ? amount.setScale(0) : amount;
  }

  String words() {
    return name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }
}
