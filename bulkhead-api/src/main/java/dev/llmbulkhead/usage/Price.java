package dev.llmbulkhead.usage;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.spi.Checks;
import java.math.BigDecimal;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * What one model costs. It is immutable.
 *
 * <p>Rates are for a million tokens, with at most six decimals. So a token costs a whole number of
 * <em>picos</em>, 10^-12 of the currency, and no cost is ever rounded.
 */
@SuppressWarnings("EnumOrdinal") // Every call is priced, and an array holds the rates unboxed.
public final class Price {
  private static final int RATE_DECIMALS = 6;
  private static final int PICO_DECIMALS = 12;
  private static final BigDecimal MOST_PICOS = BigDecimal.TEN.pow(18);
  private static final Charge[] CHARGES = Charge.values();
  private static final Charge[] OF_INPUT =
      EnumSet.range(Charge.INPUT, Charge.AUDIO_CACHE_READ).toArray(Charge[]::new);
  private static final Charge[] OF_OUTPUT =
      EnumSet.range(Charge.OUTPUT, Charge.AUDIO_OUTPUT).toArray(Charge[]::new);

  /** Picos for each unit, of the charges that were given a rate. */
  private final Map<Charge, Long> stated;

  /** Picos for each unit of every charge, by ordinal. */
  private final long[] rates = new long[CHARGES.length];

  /** The largest input that these rates cover. */
  private final long upTo;

  /** The price of larger inputs, or null if there are none. */
  private final @Nullable Price longer;

  private Price(Map<Charge, Long> stated, long upTo, @Nullable Price longer) {
    this.stated = stated;
    this.upTo = upTo;
    this.longer = longer;
    for (Charge charge : CHARGES) {
      long otherwise = charge.fallback == null ? 0 : rate(charge.fallback);
      rates[charge.ordinal()] = stated.getOrDefault(charge, otherwise);
    }
  }

  /**
   * Returns the price with these rates for a million tokens of input and of output.
   *
   * @throws IllegalArgumentException if a rate, here or in any other method, is negative, is over
   *     10^12 or has more than six decimals
   */
  public static Price perMillion(BigDecimal input, BigDecimal output) {
    return new Price(Map.of(), Long.MAX_VALUE, null)
        .with(Charge.INPUT, input)
        .with(Charge.OUTPUT, output);
  }

  /** Returns a copy with a rate for input that is read from the cache. The default is input's. */
  public Price withCacheRead(BigDecimal perMillion) {
    return with(Charge.CACHE_READ, perMillion);
  }

  /**
   * Returns a copy with a rate for input that is written to the cache. It is the whole rate of such
   * a token, not a surcharge. The default is input's.
   */
  public Price withCacheWrite(BigDecimal perMillion) {
    return with(Charge.CACHE_WRITE, perMillion);
  }

  /**
   * Returns a copy with a rate for input that is cached for an hour. The default is any write's.
   */
  public Price withHourCacheWrite(BigDecimal perMillion) {
    return with(Charge.HOUR_CACHE_WRITE, perMillion);
  }

  /** Returns a copy with a rate for reasoning. The default is output's. */
  public Price withReasoning(BigDecimal perMillion) {
    return with(Charge.REASONING, perMillion);
  }

  /**
   * Returns a copy with rates for audio. The defaults are those of other input, reads and output.
   */
  public Price withAudio(BigDecimal input, BigDecimal cacheRead, BigDecimal output) {
    return with(Charge.AUDIO_INPUT, input)
        .with(Charge.AUDIO_CACHE_READ, cacheRead)
        .with(Charge.AUDIO_OUTPUT, output);
  }

  /** Returns a copy with a fee for each web search, in the range of {@link #withFee}. */
  public Price withWebSearchFee(BigDecimal perSearch) {
    return with(Charge.WEB_SEARCH, perSearch);
  }

  /** Returns a copy with a fee for each call, of at most 10^6 and with up to twelve decimals. */
  public Price withFee(BigDecimal perCall) {
    return with(Charge.CALL, perCall);
  }

  /**
   * Returns a copy with a long-context tier: a call with more than {@code inputTokens}, cached or
   * not, is charged wholly by {@code tier}, which takes no rate over from this price. Add tiers in
   * rising order.
   */
  public Price above(long inputTokens, Price tier) {
    Checks.tokens("inputTokens", inputTokens);
    if (Objects.requireNonNull(tier, "tier").longer != null) {
      throw Checks.invalid("tier", tier, "without tiers of its own");
    }
    if (longer == null) {
      return new Price(stated, inputTokens, tier);
    }
    if (inputTokens <= upTo) {
      throw Checks.invalid("inputTokens", inputTokens, "above the earlier tier's " + upTo);
    }
    return new Price(stated, upTo, longer.above(inputTokens, tier));
  }

  /**
   * Returns the exact cost of a call. Cached tokens are part of the input, and reasoning is part of
   * the output, so each is charged once. A part counts for no more than its whole.
   */
  public BigDecimal cost(TokenUsage usage) {
    Price tier = tierOf(usage);
    BigDecimal cost = BigDecimal.ZERO;
    for (Charge charge : CHARGES) {
      BigDecimal each = BigDecimal.valueOf(tier.rate(charge), PICO_DECIMALS);
      cost = cost.add(each.multiply(BigDecimal.valueOf(charge.units(usage))));
    }
    return plain(cost);
  }

  /** Returns {@link #cost} in picos, or {@code Long.MAX_VALUE} if it is more. Allocates nothing. */
  public long picoCost(TokenUsage usage) {
    Price tier = tierOf(usage);
    long picos = 0;
    for (Charge charge : CHARGES) {
      picos = plus(picos, charge.units(usage), tier.rate(charge));
    }
    return picos;
  }

  /**
   * Returns the largest {@link #picoCost} of any usage with at most this input and output, and no
   * web search: the dearest tier, with every token at its dearest rate. Allocates nothing.
   */
  public long picoCostAtMost(long input, long maxOutput) {
    if (input < 0 || maxOutput < 0) {
      throw Checks.invalid("a count of tokens", Math.min(input, maxOutput), "at least 0");
    }
    long prompt = plus(rate(Charge.CALL), Math.min(input, upTo), dearest(OF_INPUT));
    long most = plus(prompt, maxOutput, dearest(OF_OUTPUT));
    return longer == null || input <= upTo
        ? most
        : Math.max(most, longer.picoCostAtMost(input, maxOutput));
  }

  private long dearest(Charge[] charges) {
    long dearest = 0;
    for (Charge charge : charges) {
      dearest = Math.max(dearest, rate(charge));
    }
    return dearest;
  }

  private Price tierOf(TokenUsage usage) {
    return longer == null || usage.input() <= upTo ? this : longer.tierOf(usage);
  }

  private long rate(Charge charge) {
    return rates[charge.ordinal()];
  }

  /** Returns {@code sum + units * rate}, or the largest long. None is negative. */
  private static long plus(long sum, long units, long rate) {
    long product = units * rate;
    boolean overflows = Math.multiplyHigh(units, rate) != 0 || (product | (sum + product)) < 0;
    return overflows ? Long.MAX_VALUE : sum + product;
  }

  private Price with(Charge charge, BigDecimal amount) {
    int decimals = decimals(charge);
    BigDecimal most = MOST_PICOS.movePointLeft(decimals);
    if (Objects.requireNonNull(amount, charge.label).signum() < 0 || amount.compareTo(most) > 0) {
      throw Checks.invalid(charge.label, amount, "from 0 to " + plain(most));
    }
    if (amount.stripTrailingZeros().scale() > decimals) {
      throw Checks.invalid(
          charge.label,
          amount,
          "given with at most "
              + decimals
              + " decimals. Make a BigDecimal from text, not a double");
    }
    var next = new EnumMap<Charge, Long>(Charge.class);
    next.putAll(stated);
    next.put(charge, amount.movePointRight(decimals).longValueExact());
    return new Price(next, upTo, longer);
  }

  private static int decimals(Charge charge) {
    return charge == Charge.CALL || charge == Charge.WEB_SEARCH ? PICO_DECIMALS : RATE_DECIMALS;
  }

  /** Drops trailing decimal zeros, but writes 100 as such and not as 1E+2. */
  private static BigDecimal plain(BigDecimal amount) {
    BigDecimal stripped = amount.stripTrailingZeros();
    return stripped.setScale(Math.max(0, stripped.scale()));
  }

  /** Two prices are equal if they state the same rates and tiers. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Price that
        && stated.equals(that.stated)
        && upTo == that.upTo
        && Objects.equals(longer, that.longer);
  }

  @Override
  public int hashCode() {
    return Objects.hash(stated, upTo, longer);
  }

  @Override
  public String toString() {
    var text = new StringJoiner(", ", "Price[", "]");
    stated.forEach(
        (charge, picos) -> {
          BigDecimal amount = plain(BigDecimal.valueOf(picos, decimals(charge)));
          text.add(charge.label + "=" + amount.toPlainString());
        });
    return longer == null ? text.toString() : text + " above " + upTo + " " + longer;
  }
}
