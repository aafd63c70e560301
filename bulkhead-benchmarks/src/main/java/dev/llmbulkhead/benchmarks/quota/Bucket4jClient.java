package dev.llmbulkhead.benchmarks.quota;

import dev.llmbulkhead.simulator.quota.Limit;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.TimeMeter;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.EnumMap;
import java.util.Map;
import java.util.Queue;

/**
 * Resilience4j for slots, and a Bucket4j bucket for each limit. A call takes characters / 4 plus
 * its cap, and gives back the output that it did not use. Calls wait their turn in a queue.
 */
final class Bucket4jClient implements Client {
  private final Link link;
  private final Bulkhead slots =
      Bulkhead.of("peer", BulkheadConfig.custom().maxConcurrentCalls(SLOTS).build());
  private final Map<Limit, Bucket> buckets = new EnumMap<>(Limit.class);
  private final Queue<Job> waiting = new ArrayDeque<>();
  private long wakeAt = Long.MIN_VALUE;

  Bucket4jClient(Link link, Account account, Duration minute) {
    this.link = link;
    account.limits().forEach((limit, amount) -> buckets.put(limit, bucket(amount, minute)));
  }

  private Bucket bucket(long amount, Duration minute) {
    TimeMeter clock =
        new TimeMeter() {
          @Override
          public long currentTimeNanos() {
            return link.time().nanoTime();
          }

          @Override
          public boolean isWallClockBased() {
            return false;
          }
        };
    return Bucket.builder()
        .addLimit(limit -> limit.capacity(amount).refillGreedy(amount, minute))
        .withCustomTimePrecision(clock)
        .build();
  }

  @Override
  public void offer(Job job) {
    if (waiting.size() < QUEUE) {
      waiting.add(job);
      dispatch();
    }
  }

  private void dispatch() {
    while (!waiting.isEmpty() && hasTokensFor(waiting.element()) && slots.tryAcquirePermission()) {
      Job job = waiting.remove();
      buckets.forEach((limit, bucket) -> bucket.consumeIgnoringRateLimits(price(limit, job)));
      link.send(
          job,
          reply -> {
            if (reply.isRefusal()) {
              end(0);
            }
          },
          () -> end(job.cap() - job.output()));
    }
  }

  /** If it has not, sets a timer for when it will. */
  private boolean hasTokensFor(Job job) {
    long wait = 0;
    for (var entry : buckets.entrySet()) {
      var probe = entry.getValue().estimateAbilityToConsume(price(entry.getKey(), job));
      wait = Math.max(wait, probe.getNanosToWaitForRefill());
    }
    long now = link.time().nanoTime();
    if (wait > 0 && (wakeAt <= now || now + wait < wakeAt)) {
      wakeAt = now + wait;
      link.after(wait, this::dispatch);
    }
    return wait == 0;
  }

  private void end(long unusedOutput) {
    buckets.forEach(
        (limit, bucket) -> {
          if (unusedOutput > 0 && (limit == Limit.TOKENS || limit == Limit.OUTPUT_TOKENS)) {
            bucket.addTokens(unusedOutput);
          }
        });
    slots.onComplete();
    dispatch();
  }

  private static long price(Limit limit, Job job) {
    long input = Math.ceilDiv(job.characters(), 4);
    return switch (limit) {
      case REQUESTS, REQUESTS_PER_DAY -> 1;
      case TOKENS -> input + job.cap();
      case INPUT_TOKENS -> input;
      case OUTPUT_TOKENS -> job.cap();
    };
  }
}
