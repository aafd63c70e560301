package dev.llmbulkhead.core.upstream;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.Prefixes;

/**
 * How much of a prompt one upstream will read from its cache. Only replies are evidence: a request
 * may not ask for caching, and a cache may lapse early.
 */
final class CachedInput {
  /** Each forecast weighs this much less than the next. */
  private static final double KEEP = 0.9;

  /** Shares of characters and of tokens differ a little. */
  private static final double SLACK = 0.02;

  private final PromptCache prompts;
  private final long place;

  // The tokens that were lately thought to be cached, and those of them that were.
  private double expected;
  private double found;

  CachedInput(PromptCache prompts, long place) {
    this.prompts = prompts;
    this.place = place;
  }

  /** Returns the share of a prompt that replies have shown to be cached. */
  double known(Prefixes prompt, long now) {
    return prompts.seen(prompt, place, now);
  }

  /** Returns how far to rely on that, from 0 to 1. A miss costs more than a hit saves. */
  double trust() {
    return expected == 0 ? 1 : Math.pow(found / expected, 2);
  }

  /**
   * Learns from a reply.
   *
   * @param known what {@link #known} said when the call was sent
   */
  void observe(Prefixes prompt, double known, TokenUsage usage, long sentAt) {
    double input = (double) usage.input();
    if (known > 0) {
      expected = expected * KEEP + known * input;
      found = found * KEEP + Math.min(known * input, (double) usage.cacheRead());
    }
    double held = (usage.cacheRead() + usage.cacheWrite()) / input;
    prompts.set(prompt, held == 0 ? 0 : held + SLACK, place, sentAt);
  }
}
