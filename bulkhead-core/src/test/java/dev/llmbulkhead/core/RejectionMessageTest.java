package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.Snapshots;
import org.junit.jupiter.api.Test;

/** A refusal names the limit that held the call, so that its reader knows what to change. */
class RejectionMessageTest {
  private final SimulatedTime time = new SimulatedTime();
  private final BulkheadBuilder builder = Fixtures.builder(50, time);

  @Test
  void aSpentBurstIsNamed() {
    var bulkhead =
        builder.quota(Quota.openAi().requestsPerMinute(500).burst(Meter.REQUESTS, 7)).build();
    for (int i = 0; i < 7; i++) {
      keep(bulkhead.acquire(REQUEST).orElseThrow());
    }
    assertThat(rejection(bulkhead.acquire(REQUEST)).message())
        .contains("the quota of 500 requests per minute, in bursts of 7, has no room for 1 more");
  }

  @Test
  void ofTwoSpentRatesTheSlowerIsNamed() {
    Quota quota = Quota.settled().requestsPerMinute(1).tokensPerDay(200);
    var bulkhead = builder.quota(quota).build();
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    Rejection refused = rejection(bulkhead.acquire(REQUEST));
    assertThat(refused.shortfall()).hasValue(new Snapshots.Shortfall(quota.rates().getLast(), 150));
    assertThat(refused.message()).contains("200 tokens per day has no room for 150 more");
  }

  @Test
  void theRateThatACallCanNeverFitIsNamed() {
    var bulkhead = builder.quota(Quota.settled().inputTokensPerMinute(1_000)).build();
    assertThat(rejection(bulkhead.acquire(REQUEST, reserving(1_001, 5))).message())
        .contains("1000 input tokens per minute has no room for 1001 more", "never fit");
  }

  @Test
  void aLearnedRateIsNamed() {
    var bulkhead = builder.build();
    bulkhead.acquire(REQUEST).orElseThrow().feedback(Feedback.limit(Meter.TOKENS, 6_000, 0));
    assertThat(rejection(bulkhead.acquire(REQUEST)).message()).contains("6000 tokens per minute");
  }

  @Test
  void aPauseBlamesNoRate() {
    var bulkhead = builder.quota(Quota.settled().tokensPerMinute(90_000)).build();
    bulkhead.acquire(REQUEST).orElseThrow().feedback(Feedback.throttled(SECOND));
    Rejection refused = rejection(bulkhead.acquire(REQUEST));
    assertThat(refused.shortfall()).isEmpty();
    assertThat(refused.message()).contains("429");
  }

  @Test
  void aTimeoutShowsTheBudget() {
    assertThat(secondCallTimesOut(builder.tokenBudget(200)))
        .contains("it needs 150 tokens, with 150 of 200 tokens in use");
  }

  @Test
  void aTimeoutShowsTheCapOfItsTenant() {
    builder.admissionClass("free", ClassLimits.none().withSlotCeiling(3).withTenantSlots(1));
    assertThat(secondCallTimesOut(builder))
        .contains("its tenant has all its 1 slots in use in class 'free'");
  }

  @Test
  void aTimeoutShowsTheQuota() {
    assertThat(secondCallTimesOut(builder.quota(Quota.settled().tokensPerMinute(200))))
        .contains("timed out", "200 tokens per minute has no room for 150 more");
  }

  private String secondCallTimesOut(BulkheadBuilder limited) {
    LlmBulkhead bulkhead = limited.fairQueue(5).queueTimeout(SECOND).build();
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = keep(bulkhead.acquireAsync(REQUEST));
    time.advance(SECOND);
    return rejection(waiter.join()).message();
  }
}
