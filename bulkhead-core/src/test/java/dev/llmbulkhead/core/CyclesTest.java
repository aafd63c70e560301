package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.SpendLimit;
import java.time.Duration;
import java.time.Instant;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When allowances start anew. */
class CyclesTest extends AdmissionRig {
  @ParameterizedTest
  @CsvSource({
    "month, 2027-01-31T23:59:59.999Z, 2027-02-01T00:00:00Z",
    "month, 2028-02-01T00:00:00Z, 2028-03-01T00:00:00Z",
    "MONTH in Asia/Tokyo, 2027-12-31T14:59:00Z, 2027-12-31T15:00:00Z",
    "month in America/Los_Angeles, 2027-03-01T07:59:00Z, 2027-03-01T08:00:00Z",
    "month in America/Los_Angeles, 2027-03-01T08:00:00Z, 2027-04-01T07:00:00Z",
    "week in Asia/Kathmandu, 2027-01-03T18:15:00Z, 2027-01-10T18:15:00Z",
    // Days of 23 and 25 hours, a day that has no midnight, and one that has two.
    "day in Europe/Paris, 2027-03-27T23:00:00Z, 2027-03-28T22:00:00Z",
    "day in Europe/Paris, 2027-10-30T22:00:00Z, 2027-10-31T23:00:00Z",
    "day in America/Havana, 2027-03-13T12:00:00Z, 2027-03-14T05:00:00Z",
    "day in America/Havana, 2027-11-07T04:30:00Z, 2027-11-08T05:00:00Z",
    // Here the clocks went back from 00:01 to 23:01.
    "day in America/St_Johns, 2010-11-07T02:45:00Z, 2010-11-08T03:30:00Z",
    "PT90M, 2027-01-01T00:00:00.123Z, 2027-01-01T01:30:00.123Z"
  })
  void aSpentLimitComesBackExactlyWhenItSays(String text, Instant start, Instant end) {
    Cycle cycle = Cycle.parse(text);
    time.setTimeOfDay(start);
    LlmBulkhead bulkhead = builder(1).tenantSpend(new SpendLimit(money("1"), cycle)).build();
    use(bulkhead, ACME, 1_000);

    Rejection refusal = refusal(ask(bulkhead, ACME, 1, 0));
    assertThat(refusal.retryAfter()).contains(Duration.between(start, end));
    assertThat(refusal.balance().orElseThrow().resetsAt()).isEqualTo(end);
    time.advance(Duration.between(start, end).minusMillis(1));
    refusal(ask(bulkhead, ACME, 1, 0));
    time.advance(ofMillis(1));
    use(bulkhead, ACME, 1_000);
    assertThat(Cycle.parse(cycle.toString())).isEqualTo(cycle);
  }

  private LlmBulkhead monthly(String start) {
    time.setTimeOfDay(Instant.parse(start));
    return builder(2).tenantSpend(SpendLimit.perMonth(money("1"))).build();
  }

  @Test
  void aCallCountsInTheMonthInWhichItWasAdmitted() {
    LlmBulkhead bulkhead = monthly("2027-01-31T23:59:59Z");
    Permit late = permit(ask(bulkhead, ACME, 600, 0));
    time.advance(ofSeconds(2));
    use(bulkhead, ACME, 100);

    late.release(TokenUsage.of(600, 0));

    assertThat(balance(bulkhead, "acme").left()).isEqualTo("0.9");
  }

  @Test
  void aClockThatStepsBackOverAMonthsEndGivesNoThirdAllowance() {
    LlmBulkhead bulkhead = monthly("2027-01-31T23:59:00Z");
    use(bulkhead, ACME, 1_000);
    time.advance(ofMinutes(2));
    assertThat(balance(bulkhead, "acme").used()).isZero();

    time.setTimeOfDay(Instant.parse("2027-01-31T23:00:00Z"));
    use(bulkhead, ACME, 1_000);
    time.advance(ofHours(2));

    refusal(ask(bulkhead, ACME, 1, 0));
    time.advance(ofDays(2));
    assertThat(refusal(ask(bulkhead, ACME, 1, 0)).retryAfter()).contains(ofDays(26).minusHours(1));
  }

  @Test
  void aClockThatStepsBackDoesNotFreezeAShortLimit() {
    LlmBulkhead bulkhead = builder(1).tenantQuota(Quota.settled().requestsPerMinute(1)).build();
    use(bulkhead, ACME, 1);

    time.setTimeOfDay(Instant.parse("2026-12-31T20:00:00Z"));

    refusal(ask(bulkhead, ACME, 1, 0));
    time.advance(ofSeconds(64));
    use(bulkhead, ACME, 1);
  }

  @Test
  void aClockThatWasYearsAheadLocksNobodyOutForYears() {
    LlmBulkhead bulkhead = monthly("2035-06-01T00:00:00Z");
    use(bulkhead, ACME, 1_000);

    time.setTimeOfDay(Instant.parse("2027-01-31T00:00:00Z"));

    assertThat(refusal(ask(bulkhead, ACME, 1, 0)).retryAfter()).contains(ofDays(1));
    time.advance(ofDays(1));
    use(bulkhead, ACME, 1_000);
  }

  @Test
  void aReplicaWhoseClockLagsDrawsOnTheNewMonth() {
    LlmBulkhead ahead = monthly("2027-02-01T00:00:01Z");
    var lagging = new SimulatedTime();
    lagging.setTimeOfDay(Instant.parse("2027-01-31T23:59:59Z"));
    LlmBulkhead behind =
        builder(1).timeSource(lagging).tenantSpend(SpendLimit.perMonth(money("1"))).build();
    use(ahead, ACME, 100);

    use(behind, ACME, 900);

    assertThat(balance(ahead, "acme").left()).isZero();
  }

  @Test
  void aRequestLapsesWhileItsCallStillRuns() {
    LlmBulkhead bulkhead = builder(5).tenantQuota(Quota.settled().requestsPerMinute(1)).build();
    permit(ask(bulkhead, ACME, 1, 0));

    time.advance(ofMinutes(1));

    permit(ask(bulkhead, ACME, 1, 0));
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  @Tag("slow")
  void noSpanOfARollingPeriodGetsMoreAndASteadyTenantGetsNearlyAll(long seed) {
    var random = new SplittableRandom(seed);
    LlmBulkhead bulkhead = builder(1).tenantQuota(Quota.settled().tokensPerMinute(20_000)).build();
    var served = new TreeMap<Long, Long>();
    long total = 0;
    while (time.elapsed().compareTo(ofMinutes(20)) < 0) {
      long tokens = random.nextLong(1, 100);
      if (bulkhead.acquire(REQUEST, needing(ACME, tokens, 0)) instanceof Permit permit) {
        permit.release(TokenUsage.of(tokens, 0));
        long now = time.epochMillis();
        served.merge(now, tokens, Long::sum);
        served.headMap(now - 60_000, true).clear();
        total += tokens;
        assertThat(served.values().stream().mapToLong(Long::longValue).sum())
            .isLessThanOrEqualTo(20_000);
      }
      time.advance(ofMillis(random.nextLong(200)));
    }

    assertThat(total).isGreaterThan(20 * 20_000 * 98 / 100);
  }
}
