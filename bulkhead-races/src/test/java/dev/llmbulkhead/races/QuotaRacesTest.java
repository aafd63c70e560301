package dev.llmbulkhead.races;

import static dev.llmbulkhead.races.Race.DEFAULTS;
import static dev.llmbulkhead.races.Race.REQUEST;
import static dev.llmbulkhead.races.Race.SECOND;
import static dev.llmbulkhead.races.Race.settle;
import static dev.llmbulkhead.races.Schedules.explore;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.races.Race.Racer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/**
 * Quotas and feedback against releases, resets and other calls. Nothing is spent or refunded twice.
 */
class QuotaRacesTest {
  private static long tokensLeft(LlmBulkhead bulkhead) {
    return bulkhead.stats().quota().orElseThrow().level(Meter.TOKENS).orElseThrow().available();
  }

  @Test
  void a429AgainstItsCallsRelease() {
    explore(
        race -> {
          Quota quota = Quota.settled().tokensPerMinute(1_000);
          LlmBulkhead bulkhead = race.bulkhead(2, b -> b.quota(quota));
          Permit other = bulkhead.acquire(REQUEST).orElseThrow();
          Permit throttled = bulkhead.acquire(REQUEST).orElseThrow();
          other.release();
          race.thread(() -> throttled.feedback(Feedback.throttled()));
          race.thread(throttled::release);
          race.outcome(() -> tokensLeft(bulkhead) + " left");
        },
        "850 left");
  }

  /**
   * A time source takes delays, not instants. So where the clock leaps between working out the 15 s
   * and setting the alarm, they count from after the leap. The alarm is never lost.
   */
  @Test
  void aRefundAgainstTheQuotasAlarm() {
    explore(
        race -> {
          Quota quota = Quota.settled().tokensPerMinute(200);
          LlmBulkhead bulkhead = race.bulkhead(2, b -> b.fairQueue(1).quota(quota));
          Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
          CompletableFuture<Admission> waiter = bulkhead.acquireAsync(REQUEST, DEFAULTS);
          // The waiter fits after 30 s, or after 15 s with the refund.
          race.thread(() -> holder.release(TokenUsage.of(80, 20)));
          race.thread(() -> race.time.advance(Duration.ofSeconds(30)));
          race.outcome(
              () -> {
                String when = waiter.isDone() ? "on time" : "late";
                race.time.advance(Duration.ofSeconds(15));
                return settle(waiter.resultNow()) + " " + when;
              });
        },
        "granted on time",
        "granted late");
  }

  @Test
  void aPauseAgainstAReset() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(2, b -> b);
          CallOptions paused = DEFAULTS.withUpstream("paused");
          Permit throttled = bulkhead.acquire(REQUEST, paused).orElseThrow();
          throttled.feedback(Feedback.throttled(SECOND));
          race.thread(bulkhead::resetQuota);
          Racer same = race.call(() -> settle(bulkhead.acquire(REQUEST, paused)));
          race.outcome(
              () -> {
                throttled.release();
                return same.result() + ", then " + settle(bulkhead.acquire(REQUEST, paused));
              });
        },
        "granted, then granted",
        "RATE_LIMIT, then granted");
  }

  @Test
  void aPauseAgainstAWaiterForAnotherUpstream() {
    explore(
        race -> {
          LlmBulkhead bulkhead = race.bulkhead(1, b -> b.fairQueue(2));
          CallOptions paused = DEFAULTS.withUpstream("paused");
          Permit holder = bulkhead.acquire(REQUEST, paused).orElseThrow();
          CompletableFuture<Admission> same = bulkhead.acquireAsync(REQUEST, paused);
          race.thread(
              () -> {
                holder.feedback(Feedback.throttled(SECOND));
                holder.release();
              });
          Racer other =
              race.call(() -> settle(bulkhead.acquire(REQUEST, DEFAULTS.withUpstream("other"))));
          race.outcome(
              () -> {
                assertThat(same).isNotDone();
                race.time.advance(SECOND);
                return other.result() + ", then " + settle(same.resultNow());
              });
        },
        "granted, then granted");
  }
}
