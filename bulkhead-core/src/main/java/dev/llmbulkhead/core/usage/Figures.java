package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.spi.Checks;
import java.util.function.LongBinaryOperator;

/** Arithmetic on usage, figure by figure. */
public final class Figures {
  private Figures() {}

  public static TokenUsage sum(TokenUsage a, TokenUsage b) {
    return combine(a, b, (x, y) -> Math.min(x + y, Checks.MAX_TOKENS));
  }

  /** Returns usage of which each figure is made of the two given. */
  public static TokenUsage combine(TokenUsage a, TokenUsage b, LongBinaryOperator figure) {
    return new TokenUsage(
        figure.applyAsLong(a.input(), b.input()),
        figure.applyAsLong(a.output(), b.output()),
        figure.applyAsLong(a.cacheRead(), b.cacheRead()),
        figure.applyAsLong(a.cacheWrite(), b.cacheWrite()),
        figure.applyAsLong(a.reasoning(), b.reasoning()),
        figure.applyAsLong(a.hourCacheWrite(), b.hourCacheWrite()),
        figure.applyAsLong(a.audioInput(), b.audioInput()),
        figure.applyAsLong(a.audioCacheRead(), b.audioCacheRead()),
        figure.applyAsLong(a.audioOutput(), b.audioOutput()),
        figure.applyAsLong(a.webSearches(), b.webSearches()));
  }
}
