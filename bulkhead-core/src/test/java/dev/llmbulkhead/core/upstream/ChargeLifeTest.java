package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Books.call;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.QuotaCost;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where a charge counts as it is sent, moved, retried and ended. */
class ChargeLifeTest {
  /** The calls at once that an adaptive limit allows before it knows anything. */
  private static final int FIRST_GUESS = 32;

  private final Books books = new Books(Quota.settled());
  private final Books adaptive = new Books(null, () -> 100);

  /** The statistics would show the pace that errors begin, as that is tighter. */
  private long reportedRequestsLeft() {
    return books.quotas.upstream("").learner.levels(books.now()).getFirst().available();
  }

  @Test
  void aChargeEndsOnlyOnce() {
    Charge charge = books.send(call(100, 400));
    TokenUsage usage = TokenUsage.of(100, 50);

    assertThat(books.charges.settle(charge, usage, true))
        .isEqualTo(new QuotaCost(0, -350, 0, -350));
    assertThat(books.charges.settle(charge, usage, true)).isEqualTo(QuotaCost.NONE);
    assertThat(books.charges.undo(charge)).isEqualTo(QuotaCost.NONE);
    assertThat(books.charges.held()).isEqualTo(QuotaCost.NONE);
  }

  @Test
  void aSecondVerdictIsASecondRequestOnlyWhileTheCallRuns() {
    books.report(REQUESTS, 600, 500);
    Charge charge = books.send(call(1, 1));
    Feedback tooLarge = Feedback.refused(Feedback.Refused.Cause.TOO_LARGE);

    books.hear(charge, tooLarge);
    books.hear(charge, Feedback.overloaded());
    assertThat(reportedRequestsLeft()).isEqualTo(498);
    books.charges.settle(charge, null, false);
    books.hear(charge, Feedback.overloaded());
    assertThat(reportedRequestsLeft()).isEqualTo(498);
  }

  @Test
  void aLearnedWaitIsSureOnceTheLastCallThatCouldCorrectItHasGoneElsewhere() {
    books.report(TOKENS, 60_000, 0);
    Charge running = books.send(call(0, 0));
    assertThat(books.delays.least(call(500, 0), false)).isZero();

    books.charges.redirect(running, books.to("elsewhere", call(0, 0)));

    assertThat(books.delays.least(call(500, 0), false)).isEqualTo(Nanos.SECOND / 2);
  }

  @Test
  void aWaitForForecastOutputIsSureOnlyWhenNoRunningCallCanChangeTheForecast() {
    var metered = new Books(Quota.anthropic().limit(OUTPUT_TOKENS, 6_000, ofMinutes(1), 6_000));
    metered.serve(call(1, 6_000), TokenUsage.of(1, 6_000));
    assertThat(metered.delays.least(call(1, 1_000), false)).isEqualTo(10 * Nanos.SECOND);

    metered.send(call(1, 0));

    assertThat(metered.delays.least(call(1, 1_000), false)).isZero();
  }

  @Test
  void aCallWaitsBesideAPausedOneOnlyAtTheSameUpstream() {
    books.quotas.relayed("a", 5 * Nanos.SECOND);
    Billable ahead = books.to("a", call(1, 1));

    assertThat(books.delays.beside(ahead, books.to("a", call(1, 1)))).isEqualTo(5 * Nanos.SECOND);
    assertThat(books.delays.beside(ahead, books.to("b", call(1, 1)))).isZero();
  }

  @Test
  void aCallThatGoesElsewhereTakesItsSlotOfTheServerWithIt() {
    Billable first = adaptive.to("first", call(1, 1));
    Billable second = adaptive.to("second", call(1, 1));
    List<Charge> running = adaptive.send(FIRST_GUESS, first);
    assertThat(adaptive.delays.lacksSlot(first)).isTrue();

    running.forEach(charge -> adaptive.charges.redirect(charge, second));

    assertThat(adaptive.delays.lacksSlot(first)).isFalse();
    assertThat(adaptive.delays.lacksSlot(second)).isTrue();
  }

  @ParameterizedTest
  @CsvSource({
    "SERVED, 100, true",
    "UNKNOWN, 100, false",
    "UNKNOWN, 2100, true",
    "UNSENT, 2100, false",
    "FAILED, 2100, false"
  })
  void theFirstGuessRisesWithCallsThatWereServedOrGivenUpLate(
      Fate fate, int millis, boolean rises) {
    List<Charge> running = adaptive.send(FIRST_GUESS, call(1, 1));
    adaptive.pass(ofMillis(millis));

    running.forEach(charge -> adaptive.charges.timeEnd(charge, null, fate));

    assertThat(adaptive.delays.lacksSlot(call(1, 1))).isEqualTo(!rises);
  }

  @Test
  void outputMakesRoomOnlyAtTheMomentThatItRaisesTheLimit() {
    List<Charge> running = adaptive.send(FIRST_GUESS, call(1, 9));

    assertThat(
            running.stream()
                .map(charge -> adaptive.charges.timeOutput(charge, TokenUsage.of(1, 1))))
        .containsOnlyOnce(true);
  }

  @Test
  void theSpareIsTheLargestOverrunOfWhatWasHeld() {
    var metered = new Books(Quota.anthropic());

    metered.serve(call(1, 1_000), TokenUsage.of(1, 1_300));

    assertThat(metered.quotas.upstream("").forecast.spare())
        .isEqualTo(new QuotaCost(0, 300, 0, 300));
  }

  @Test
  void aCallThatReservedNothingDoesNotSpoilTheForecast() {
    for (Quota forecasting : List.of(Quota.anthropic(), Quota.gemini())) {
      var fresh = new Books(forecasting);
      fresh.serve(call(0, 0), TokenUsage.of(5, 5));

      assertThat(fresh.send(call(100, 400)).price())
          .returns(100L, QuotaCost::inputTokens)
          .returns(400L, QuotaCost::outputTokens);
    }
  }

  @Test
  void aRequestWithNoCapKeepsTheBulkheadsDefaultWhereTheProviderAssumesNone() {
    assertThat(MissingCaps.assumedBy(ChargingRule.ANTHROPIC, "claude-sonnet-4-5")).isNegative();
  }

  @Test
  void requestsAreStillSpreadOverTheSecondAfterAReset() {
    var spread = new Books(Quota.openAi().requestsPerMinute(600));
    spread.quotas.reset();

    // A second's worth is ten, less the headroom of a tenth.
    spread.send(8, call(1, 1));
    assertThat(spread.delays.learned(call(1, 1))).isZero();
    spread.send(call(1, 1));
    assertThat(spread.delays.learned(call(1, 1))).isPositive();
  }

  @Test
  void upstreamsAreMixedFromTheSecondNameAndForgottenBeyond1024() {
    Upstream oldest = books.quotas.upstream("oldest");
    assertThat(books.quotas.stats().mixedUpstreams()).isFalse();
    Upstream second = books.quotas.upstream("second");
    assertThat(books.quotas.stats().mixedUpstreams()).isTrue();

    IntStream.range(0, 1_023).forEach(i -> books.quotas.upstream("key " + i));

    assertThat(books.quotas.upstream("second")).isSameAs(second);
    assertThat(books.quotas.upstream("oldest")).isNotSameAs(oldest);
  }

  @Test
  void theClockCountsFromItsStart() {
    var time = new SimulatedTime();
    time.advance(ofSeconds(7));
    var clock = new StepClock(time);

    time.advance(ofSeconds(1));
    clock.tick();

    assertThat(clock.now()).isEqualTo(Nanos.SECOND);
  }
}
