package dev.llmbulkhead.shared;

import dev.llmbulkhead.quota.Meter;
import java.util.function.ToLongFunction;

/**
 * A charge on each meter of a quota, or a change to one. A refund is negative.
 *
 * @param requests on {@link Meter#REQUESTS}
 * @param tokens on {@link Meter#TOKENS}
 * @param inputTokens on {@link Meter#INPUT_TOKENS}
 * @param outputTokens on {@link Meter#OUTPUT_TOKENS}
 */
public record QuotaCost(long requests, long tokens, long inputTokens, long outputTokens) {
  /** No charge. */
  public static final QuotaCost NONE = new QuotaCost(0, 0, 0, 0);

  /** Returns the charge that {@code price} gives for each meter. */
  public static QuotaCost of(ToLongFunction<Meter> price) {
    return new QuotaCost(
        price.applyAsLong(Meter.REQUESTS),
        price.applyAsLong(Meter.TOKENS),
        price.applyAsLong(Meter.INPUT_TOKENS),
        price.applyAsLong(Meter.OUTPUT_TOKENS));
  }

  /** Returns the charge on one meter. */
  public long on(Meter meter) {
    return switch (meter) {
      case REQUESTS -> requests;
      case TOKENS -> tokens;
      case INPUT_TOKENS -> inputTokens;
      case OUTPUT_TOKENS -> outputTokens;
    };
  }

  /** Returns the sum on each meter. */
  public QuotaCost plus(QuotaCost other) {
    return new QuotaCost(
        requests + other.requests,
        tokens + other.tokens,
        inputTokens + other.inputTokens,
        outputTokens + other.outputTokens);
  }

  /** Returns the difference on each meter. */
  public QuotaCost minus(QuotaCost other) {
    return new QuotaCost(
        requests - other.requests,
        tokens - other.tokens,
        inputTokens - other.inputTokens,
        outputTokens - other.outputTokens);
  }
}
