package dev.llmbulkhead.usage;

import dev.llmbulkhead.TokenUsage;
import org.jspecify.annotations.Nullable;

/** A line of a call's bill. No token is on two lines. */
enum Charge {
  INPUT("input", null),
  CACHE_READ("cacheRead", INPUT),
  CACHE_WRITE("cacheWrite", INPUT),
  HOUR_CACHE_WRITE("hourCacheWrite", CACHE_WRITE),
  AUDIO_INPUT("audioInput", INPUT),
  AUDIO_CACHE_READ("audioCacheRead", CACHE_READ),
  OUTPUT("output", null),
  REASONING("reasoning", OUTPUT),
  AUDIO_OUTPUT("audioOutput", OUTPUT),
  CALL("fee", null),
  WEB_SEARCH("webSearchFee", null);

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
    long fresh = usage.input() - written - read;
    long audioRead = Math.min(Math.min(usage.audioCacheRead(), usage.audioInput()), read);
    long audioFresh = Math.min(usage.audioInput() - audioRead, fresh);
    long audioOutput = Math.min(usage.audioOutput(), usage.output() - reasoning);
    return switch (this) {
      case INPUT -> fresh - audioFresh;
      case CACHE_READ -> read - audioRead;
      case CACHE_WRITE -> written - writtenForHour;
      case HOUR_CACHE_WRITE -> writtenForHour;
      case AUDIO_INPUT -> audioFresh;
      case AUDIO_CACHE_READ -> audioRead;
      case OUTPUT -> usage.output() - reasoning - audioOutput;
      case REASONING -> reasoning;
      case AUDIO_OUTPUT -> audioOutput;
      case CALL -> 1;
      case WEB_SEARCH -> usage.webSearches();
    };
  }
}
