package dev.llmbulkhead.simulator.quota;

/**
 * What a provider can tell about a call as it arrives.
 *
 * @param characters the length of the whole prompt, from which providers estimate its tokens
 * @param inputTokens the real count of the whole prompt, cache reads and writes included
 * @param cacheReadTokens the part of the input that comes from the provider's cache
 * @param outputCap the request's cap times its number of choices, or 0 without a cap
 */
public record Demand(long characters, long inputTokens, long cacheReadTokens, long outputCap) {
  /** What a provider that charges the cap assumes when a request has none. */
  private static final long MODEL_OUTPUT_LIMIT = 4096;

  /** Returns the demand of a call that reads nothing from the cache. */
  public static Demand of(long characters, long inputTokens, long outputCap) {
    return new Demand(characters, inputTokens, 0, outputCap);
  }

  Demand uncached() {
    return of(characters, inputTokens, outputCap);
  }

  /** Characters over four, plus a few. */
  long estimatedInput() {
    return Math.ceilDiv(characters, 4) + 3;
  }

  long uncachedInput() {
    return inputTokens - cacheReadTokens;
  }

  long estimatedUncachedInput() {
    return Math.max(0, estimatedInput() - cacheReadTokens);
  }

  long capOrModelLimit() {
    return outputCap > 0 ? outputCap : MODEL_OUTPUT_LIMIT;
  }
}
