package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Unit;
import java.math.BigDecimal;
import java.util.Optional;
import java.util.function.ToLongFunction;

/**
 * What a call is charged.
 *
 * @param tokens its usage, with estimates for what the provider did not say
 * @param picos its money, in 10^-12 of the currency
 * @param priced whether that is all of its money, as its model has a price
 */
public record Cost(long requests, TokenUsage tokens, long picos, boolean priced)
    implements ToLongFunction<Unit> {
  /** The cost of a call that the provider did no work for. */
  public static final Cost NOTHING = new Cost(0, TokenUsage.of(0, 0), 0, true);

  @Override
  public long applyAsLong(Unit unit) {
    return switch (unit) {
      case REQUESTS -> requests;
      case TOKENS -> tokens.total();
      case INPUT_TOKENS -> tokens.input();
      case OUTPUT_TOKENS -> tokens.output();
      case MONEY -> picos;
    };
  }

  public Cost plus(Cost other) {
    return new Cost(
        requests + other.requests,
        Figures.sum(tokens, other.tokens),
        Math.min(picos + other.picos, Unit.MOST),
        priced && other.priced);
  }

  public Optional<BigDecimal> money() {
    return priced ? Optional.of(Unit.MONEY.amount(picos)) : Optional.empty();
  }
}
