package dev.llmbulkhead.usage;

import dev.llmbulkhead.TokenUsage;
import org.jspecify.annotations.Nullable;

/** A line of a call's bill. No token is on two lines. */
enum Charge {
  INPUT("input", null),
  CACHE_READ("cacheRead", INPUT),
  CACHE_WRITE("cacheWrite", INPUT),
  HOUR_CACHE_WRITE("hourCacheWrite", CACHE_WRITE),
  OUTPUT("output", null),
  REASONING("reasoning", OUTPUT),
  CALL("fee", null);

  final String label;

  /** Whose rate applies if this has none. It is always declared earlier. */
  final @Nullable Charge fallback;

  Charge(String label, @Nullable Charge fallback) {
    this.label = label;
    this.fallback = fallback;
  }

  /** Returns the units on this line. Parts that exceed their whole are cut to fit, reads first. */
  long units(TokenUsage usage) {
    long written = Math.min(usage.cacheWrite(), usage.input());
    long writtenForHour = Math.min(usage.hourCacheWrite(), written);
    long read = Math.min(usage.cacheRead(), usage.input() - written);
    long reasoning = Math.min(usage.reasoning(), usage.output());
    return switch (this) {
      case INPUT -> usage.input() - written - read;
      case CACHE_READ -> read;
      case CACHE_WRITE -> written - writtenForHour;
      case HOUR_CACHE_WRITE -> writtenForHour;
      case OUTPUT -> usage.output() - reasoning;
      case REASONING -> reasoning;
      case CALL -> 1;
    };
  }
}
