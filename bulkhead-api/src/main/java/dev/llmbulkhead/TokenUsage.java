package dev.llmbulkhead;

import dev.llmbulkhead.spi.Checks;

/**
 * The tokens that a call has used so far, as the provider counts them.
 *
 * <p>Usage is <b>complete</b> if its input is above 0, and it was either given at release or last
 * reported by a {@code run} or stream that ended normally. Only complete usage refunds a quota,
 * lowers a tenant's charge in the fair queue, or teaches estimates.
 *
 * @param input the whole prompt, cached or not; 0 if not yet known
 * @param output all that was generated, reasoning included
 * @param cacheRead the part of the input that was read from the provider's cache
 * @param cacheWrite the part of the input that was written to the provider's cache
 * @param reasoning the part of the output that was reasoning
 * @param hourCacheWrite the part of {@code cacheWrite} that is kept for an hour, and costs more
 * @param audioInput the part of the input that was audio, cached or not
 * @param audioCacheRead the part of {@code audioInput} that was read from the cache
 * @param audioOutput the part of the output that was audio
 * @param webSearches how many web searches the provider ran for the call, and charges a fee for
 */
public record TokenUsage(
    long input,
    long output,
    long cacheRead,
    long cacheWrite,
    long reasoning,
    long hourCacheWrite,
    long audioInput,
    long audioCacheRead,
    long audioOutput,
    long webSearches) {
  /** Checks that every figure is from 0 to 10^12. */
  public TokenUsage {
    Checks.tokens("input", input);
    Checks.tokens("output", output);
    Checks.tokens("cacheRead", cacheRead);
    Checks.tokens("cacheWrite", cacheWrite);
    Checks.tokens("reasoning", reasoning);
    Checks.tokens("hourCacheWrite", hourCacheWrite);
    Checks.tokens("audioInput", audioInput);
    Checks.tokens("audioCacheRead", audioCacheRead);
    Checks.tokens("audioOutput", audioOutput);
    Checks.tokens("webSearches", webSearches);
  }

  /** Makes usage with no hour-long cache writes, audio or web searches. */
  public TokenUsage(long input, long output, long cacheRead, long cacheWrite, long reasoning) {
    this(input, output, cacheRead, cacheWrite, reasoning, 0, 0, 0, 0, 0);
  }

  /** Returns usage with no cached or reasoning tokens. */
  public static TokenUsage of(long input, long output) {
    return new TokenUsage(input, output, 0, 0, 0);
  }

  /**
   * Returns a copy that says how much of the input was read from and written to the cache.
   *
   * <p>Anthropic and Bedrock leave both out of their figure for the input, so add them to it. Where
   * the two come to more than a known input, that was plainly not done, and they are added here.
   */
  public TokenUsage withCache(long read, long write) {
    long cached = Checks.tokens("cacheRead", read) + Checks.tokens("cacheWrite", write);
    long whole = input > 0 && cached > input ? Math.min(input + cached, Checks.MAX_TOKENS) : input;
    return new TokenUsage(
        whole,
        output,
        read,
        write,
        reasoning,
        hourCacheWrite,
        audioInput,
        audioCacheRead,
        audioOutput,
        webSearches);
  }

  /** Returns a copy that says how much of what was written to the cache is kept for an hour. */
  public TokenUsage withHourCacheWrite(long tokens) {
    return new TokenUsage(
        input,
        output,
        cacheRead,
        cacheWrite,
        reasoning,
        tokens,
        audioInput,
        audioCacheRead,
        audioOutput,
        webSearches);
  }

  /** Returns a copy that says how much of the output was reasoning. */
  public TokenUsage withReasoning(long tokens) {
    return new TokenUsage(
        input,
        output,
        cacheRead,
        cacheWrite,
        tokens,
        hourCacheWrite,
        audioInput,
        audioCacheRead,
        audioOutput,
        webSearches);
  }

  /** Returns a copy that says how much of the input, the cache reads and the output was audio. */
  public TokenUsage withAudio(long inInput, long inCacheRead, long inOutput) {
    return new TokenUsage(
        input,
        output,
        cacheRead,
        cacheWrite,
        reasoning,
        hourCacheWrite,
        inInput,
        inCacheRead,
        inOutput,
        webSearches);
  }

  /** Returns a copy that says how many web searches the provider charges for. */
  public TokenUsage withWebSearches(long searches) {
    return new TokenUsage(
        input,
        output,
        cacheRead,
        cacheWrite,
        reasoning,
        hourCacheWrite,
        audioInput,
        audioCacheRead,
        audioOutput,
        searches);
  }

  /** Returns input plus output. */
  public long total() {
    return input + output;
  }
}
