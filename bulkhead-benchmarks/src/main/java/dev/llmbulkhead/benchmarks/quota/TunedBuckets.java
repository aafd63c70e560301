package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.simulator.quota.Limit;
import dev.llmbulkhead.simulator.quota.QuotaRule;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.TimeMeter;
import java.util.List;

/**
 * A Bucket4j bucket for each of an account's limits, as one would set them up who knows the
 * provider: with its price formula, its settlement, and a burst that suits how it refills.
 */
final class TunedBuckets {
  // Bursts, as shares of a minute's amount. Of those tried, these served most without 429s.
  private static final double IN_BUCKET = 0.95;
  private static final double IN_WINDOW = 0.02;

  /** The tokens around a message. */
  private static final int FRAMING = 3;

  private final QuotaRule rule;
  private final List<Tuned> buckets;

  private record Tuned(Limit limit, long burst, Bucket bucket) {}

  private record Clock(TimeSource time) implements TimeMeter {
    @Override
    public long currentTimeNanos() {
      return time.nanoTime();
    }

    @Override
    public boolean isWallClockBased() {
      return false;
    }
  }

  TunedBuckets(Account account, TimeSource time) {
    rule = account.rule();
    buckets =
        account.limits().entrySet().stream()
            .map(limit -> tune(limit.getKey(), limit.getValue(), new Clock(time)))
            .toList();
  }

  /** Where a provider may count in fixed windows, burst and refill together must fit one. */
  private Tuned tune(Limit limit, long amount, Clock clock) {
    boolean windows = rule == QuotaRule.AZURE || rule == QuotaRule.GEMINI;
    double share = windows ? IN_WINDOW : IN_BUCKET;
    if (limit == Limit.REQUESTS) {
      // These may be checked each second, or in windows of ten.
      share = windows ? share / 6 : 0.8 / 60;
    }
    long burst = Math.max(1, (long) (share * amount));
    long refill = windows ? (long) ((1 - IN_WINDOW) * amount) : amount;
    return new Tuned(
        limit,
        burst,
        Bucket.builder()
            .addLimit(bandwidth -> bandwidth.capacity(burst).refillGreedy(refill, Account.MINUTE))
            .withCustomTimePrecision(clock)
            .build());
  }

  /** Returns the nanoseconds until a call fits. One above the burst waits for a full bucket. */
  long waitFor(Job job) {
    long wait = 0;
    for (Tuned each : buckets) {
      long needed = Math.min(price(each.limit, job), each.burst);
      wait = Math.max(wait, each.bucket.estimateAbilityToConsume(needed).getNanosToWaitForRefill());
    }
    return wait;
  }

  void take(Job job) {
    buckets.forEach(each -> charge(each, price(each.limit, job)));
  }

  /** Settles a call that was served, with so many tokens read from the cache. */
  void settle(Job job, long cached) {
    buckets.forEach(each -> charge(each, due(each.limit, job, cached) - price(each.limit, job)));
  }

  private static void charge(Tuned tuned, long tokens) {
    if (tokens > 0) {
      tuned.bucket.consumeIgnoringRateLimits(tokens);
    } else if (tokens < 0) {
      tuned.bucket.addTokens(-tokens);
    }
  }

  private long price(Limit limit, Job job) {
    long input = Math.ceilDiv(job.characters(), 4) + FRAMING;
    return switch (limit) {
      case REQUESTS, REQUESTS_PER_DAY -> 1;
      case TOKENS -> rule == QuotaRule.OPENAI ? Math.max(input, job.cap()) : input + job.cap();
      case INPUT_TOKENS -> input;
      case OUTPUT_TOKENS -> job.cap();
    };
  }

  private long due(Limit limit, Job job, long cached) {
    long input = job.input() - (rule == QuotaRule.GEMINI ? 0 : cached);
    return switch (limit) {
      case REQUESTS, REQUESTS_PER_DAY -> 1;
      case TOKENS ->
          rule == QuotaRule.BEDROCK
              ? input + Account.CLAUDE_WEIGHT_ON_BEDROCK * job.output()
              : price(limit, job);
      case INPUT_TOKENS -> input;
      case OUTPUT_TOKENS -> job.output();
    };
  }
}
