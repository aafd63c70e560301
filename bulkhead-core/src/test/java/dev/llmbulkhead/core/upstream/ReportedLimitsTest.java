package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Permit;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.Rate;
import dev.llmbulkhead.snapshot.Snapshots;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.Test;

class ReportedLimitsTest {
  private static final Quota QUOTA = Quota.settled().tokensPerMinute(6000);
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @Test
  void withNoQuotaTheFirstReplyTeachesOne() {
    Rig rig = Rig.with(builder -> builder);
    rig.hear(100, limit(TOKENS, 6000, 500));

    assertThat(rig.level(TOKENS))
        .isEqualTo(new Snapshots.Level(new Rate(TOKENS, 6000, MINUTE, 6000), 500, true));
    assertThat(rig.refuse(700, 0).retryAfter()).contains(ofSeconds(2));
    assertThat(rig.bulkhead.limits().revision()).isZero();
  }

  @Test
  void aRemainderAllowsForCallsSentSinceAndForTheTimeItTook() {
    Rig rig = Rig.of(QUOTA);
    Permit first = rig.admit(100, 0);
    rig.admit(700, 0);
    rig.pass(2);
    first.feedback(limit(TOKENS, 6000, 1000));

    assertThat(rig.available(TOKENS)).isEqualTo(1000 - 700 + 200);
    assertThat(rig.level(TOKENS).learned()).isFalse();
  }

  @Test
  void theReplyOfAnEarlierCallIsOutOfDate() {
    Rig rig = Rig.of(QUOTA);
    Permit slow = rig.admit(100, 0);
    rig.pass(5);
    rig.hear(100, limit(TOKENS, 6000, 1000));
    slow.feedback(limit(TOKENS, 6000, 10));

    assertThat(rig.available(TOKENS)).isEqualTo(1000);
    assertThat(rig.stats().ignored()).isOne();
  }

  @Test
  void aCallThatOvertookOthersDoesNotHideTheirCharges() {
    Rig rig = Rig.learning();
    rig.hear(0, limit(TOKENS, 6000, 6000));
    rig.pass(1);
    Permit first = rig.admit(2000, 0);
    Permit second = rig.admit(2000, 0);

    second.feedback(limit(TOKENS, 6000, 4000));
    assertThat(rig.available(TOKENS)).isEqualTo(2000);
    first.feedback(limit(TOKENS, 6000, 1900));
    assertThat(rig.available(TOKENS)).isBetween(1700L, 1900L);
  }

  @Test
  void feedbackNeverLoosensAConfiguredQuota() {
    Rig rig = Rig.of(QUOTA);
    rig.hear(5000, limit(TOKENS, 1_000_000, 995_000));
    rig.pass(1);
    rig.hear(0, limit(TOKENS, 6000, 6000));

    assertThat(rig.available(TOKENS)).isEqualTo(1100);
  }

  @Test
  void aProviderThatEstimatesForItselfRevealsWhatItReallyCharged() {
    Rig rig = Rig.of(Quota.openAi().tokensPerMinute(10_000));
    rig.hear(4000, limit(TOKENS, 10_000, 9000));

    assertThat(rig.available(TOKENS)).isEqualTo(9000 - 1000);
  }

  @Test
  void aLowerLimitThanTheConfiguredOneIsKeptTo() {
    Rig rig = Rig.of(QUOTA);
    rig.hear(100, limit(TOKENS, 600, 0));

    assertThat(rig.refuse(100, 0).retryAfter()).contains(ofSeconds(10));
    assertThat(rig.level(TOKENS).learned()).isTrue();
  }

  @Test
  void thePeriodFollowsFromTheResetTime() {
    assertThat(periodOf(14_400, 14_399, ofSeconds(6))).isEqualTo(Duration.ofDays(1));
    assertThat(periodOf(200, 197, ofMillis(1_252_666))).isEqualTo(Duration.ofDays(1));
    assertThat(periodOf(5000, 4999, ofMillis(12))).isEqualTo(MINUTE);
    assertThat(periodOf(4000, 3999, ofSeconds(1))).as("rounded up").isEqualTo(MINUTE);
    assertThat(periodOf(4000, 3999, ofSeconds(10))).as("a skewed clock").isEqualTo(MINUTE);
    assertThat(periodOf(600, 9, ofMillis(100))).as("a second's worth").isEqualTo(MINUTE);
    assertThat(periodOf(100, 50, ofSeconds(5))).isEqualTo(ofSeconds(10));
  }

  private static Duration periodOf(long limit, long remaining, Duration reset) {
    Rig rig = Rig.learning();
    rig.hear(1, limit(REQUESTS, limit, remaining).withReset(reset));
    return rig.level(REQUESTS).rate().period();
  }

  @Test
  void aMinutesLimitAndADaysAreKeptApart() {
    Rig rig = Rig.learning();
    rig.hear(1, limit(REQUESTS, 60, 59).withReset(ofSeconds(1)));
    rig.hear(1, limit(REQUESTS, 14_400, 14_399).withReset(ofSeconds(6)));

    assertThat(rig.stats().levels())
        .extracting(l -> l.rate().amount())
        .containsExactly(60L, 14_400L);
  }

  @Test
  void aWindowGivesNothingUntilItsEndAndThenAll() {
    Rig rig = Rig.learning();
    rig.hear(
        100,
        Feedback.chargedBy(ChargingRule.AZURE),
        limit(TOKENS, 10_000, 0).withReset(ofSeconds(20)));

    assertThat(rig.refuse(10, 0).retryAfter()).contains(ofSeconds(21));
    rig.pass(21);
    assertThat(rig.available(TOKENS)).isEqualTo(10_000);
  }

  @Test
  void aResetThatMovesOnWithEachCallShowsABucketWhateverTheRule() {
    Rig rig = Rig.of(Quota.azure().requestsPerMinute(5).burst(REQUESTS, 5));
    for (int used = 1; used <= 2; used++) {
      rig.hear(1, limit(REQUESTS, 5, 3 - used).withReset(ofSeconds(12L * (2 + used))));
      rig.pass(1);
    }

    assertThat(rig.available(REQUESTS)).isOne();
    rig.pass(11);
    assertThat(rig.available(REQUESTS)).isEqualTo(2);
  }

  @Test
  void aResetThatStandsStillShowsAWindowWhateverTheRule() {
    Rig rig = Rig.learning();
    for (int second = 0; second < 10; second++) {
      rig.hear(
          1,
          limit(REQUESTS, 100, 90 - 10 * second)
              .withReset(ofSeconds(40 - second))
              .withPeriod(MINUTE));
      rig.pass(1);
    }

    rig.pass(20);
    assertThat(rig.available(REQUESTS)).isZero();
  }

  @Test
  void aRemainderWithoutALimitStillHoldsCallsBack() {
    Rig rig = Rig.learning();
    rig.hear(1000, limit(TOKENS, UNKNOWN, 5000));
    rig.admit(5000, 0);

    assertThat(rig.refuse(100, 0).retryAfter()).contains(ofSeconds(1));
  }

  @Test
  void aLimitThatIsNoLongerMentionedLapses() {
    Rig rig = Rig.learning();
    rig.hear(100, limit(TOKENS, 6000, 5900), limit(REQUESTS, 60, UNKNOWN));

    rig.pass(121);
    assertThat(rig.stats().levels())
        .extracting(level -> level.rate().meter())
        .containsExactly(TOKENS);
    rig.pass(3600);
    assertThat(rig.stats().levels()).isEmpty();
  }

  @Test
  void aLimitWithoutARemainderIsKeptByOurOwnCount() {
    Rig rig = Rig.learning();
    rig.hear(5000, limit(TOKENS, 6000, UNKNOWN));

    assertThat(rig.available(TOKENS)).isEqualTo(1000);
  }

  @Test
  void nonsenseIsIgnoredOrBounded() {
    Duration endless = ChronoUnit.FOREVER.getDuration();
    Rig rig = Rig.learning();
    rig.hear(
        100,
        limit(TOKENS, -1, -1).withReset(Duration.ZERO),
        limit(TOKENS, 0, 0),
        limit(TOKENS, Long.MAX_VALUE, Long.MIN_VALUE));
    assertThat(rig.stats().levels()).isEmpty();
    assertThat(rig.stats().ignored()).isEqualTo(3);

    rig.hear(100, limit(TOKENS, 6000, 9999).withReset(endless).withPeriod(ofSeconds(-1)));
    assertThat(rig.level(TOKENS).rate()).isEqualTo(new Rate(TOKENS, 6000, MINUTE, 6000));
    assertThat(rig.available(TOKENS)).isEqualTo(6000);
  }
}
