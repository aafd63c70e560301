package dev.llmbulkhead.core;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.spi.Checks;
import org.jspecify.annotations.Nullable;

/** The attempts that have run on one admitted call's slot and tokens. Guarded by the lock. */
final class Attempts {
  /** Attempts that are running or waiting. The call's capacity stays held until there are none. */
  int open;

  /** Whether an attempt has taken over the quota charge that the call paid at admission. */
  boolean chargeTaken;

  /** Whether the call was released while an attempt was open, and how. */
  boolean releaseDue;

  @Nullable TokenUsage releaseUsage;
  boolean releaseNormal;

  /** The sum of the attempts' usage, and whether each part of it was complete. */
  @Nullable TokenUsage total;

  boolean complete = true;

  void add(TokenUsage usage, boolean whole) {
    complete &= whole;
    total =
        total == null
            ? usage
            : new TokenUsage(
                sum(total.input(), usage.input()),
                sum(total.output(), usage.output()),
                sum(total.cacheRead(), usage.cacheRead()),
                sum(total.cacheWrite(), usage.cacheWrite()),
                sum(total.reasoning(), usage.reasoning()));
  }

  private static long sum(long a, long b) {
    return Math.min(a + b, Checks.MAX_TOKENS);
  }
}
