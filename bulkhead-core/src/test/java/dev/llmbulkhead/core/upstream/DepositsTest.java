package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Books.question;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.rate.Nanos;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The room that is left for cached prompts of 1,000 tokens until their first token. */
class DepositsTest {
  private static final TokenUsage READ = TokenUsage.of(1_000, 0).withCache(1_000, 0);

  private final Books books = new Books(Quota.anthropic());
  private final Upstream upstream = books.quotas.upstream("");

  DepositsTest() {
    cache(1_000);
  }

  private void cache(long tokens) {
    Billable call = question();
    upstream.cache.observe(
        call.prompt, 0, TokenUsage.of(1_000, 0).withCache(0, tokens), books.now());
    books.pass(ofMinutes(1));
  }

  private long held() {
    return upstream.deposits.with(0, books.now());
  }

  private Duration untilOneLapses() {
    return Duration.ofNanos(upstream.deposits.untilOneLapses(books.now()));
  }

  private void stateAfter(Duration time) {
    Charge charge = books.send(question());
    books.pass(time);
    books.charges.settleInput(charge, question(), READ);
  }

  private Duration lifeOfNextDeposit() {
    Charge charge = books.send(question());
    Duration life = untilOneLapses();
    books.charges.undo(charge);
    return life;
  }

  /** Has a reply show that only so much of the limit was gone when its call arrived. */
  private void arriveAndFindSpent(long spent) {
    Charge charge = books.send(question());
    books.hear(charge, Feedback.limit(INPUT_TOKENS, 60_000, 60_000 - spent));
    books.charges.settleInput(charge, question(), READ);
  }

  @Test
  void aDepositLapsesAfterOneSecond() {
    books.send(question());
    books.pass(ofMillis(999));
    assertThat(held()).isEqualTo(1_000);
    assertThat(untilOneLapses()).hasMillis(1);

    books.pass(ofMillis(1));

    assertThat(held()).isZero();
  }

  @Test
  void aSlowFirstTokenMakesDepositsLastTwiceAsLongAndEachQuickOneAnEighthLess() {
    stateAfter(ofSeconds(4));
    assertThat(lifeOfNextDeposit()).hasSeconds(8);
    stateAfter(ofMillis(100));
    assertThat(lifeOfNextDeposit()).hasSeconds(7);
    stateAfter(ofSeconds(20));
    assertThat(lifeOfNextDeposit()).as("the longest").hasSeconds(30);
  }

  @Test
  void onlyACallsFirstStatementIsTimed() {
    Charge charge = books.send(question());
    books.charges.settleInput(charge, question(), READ);
    books.pass(ofSeconds(10));

    books.charges.settleInput(charge, question(), READ);

    assertThat(lifeOfNextDeposit()).hasSeconds(1);
  }

  @Test
  void aDepositComesBackWhenItsCallStatesItsInputIsTurnedAwayOrGoesElsewhere() {
    List<Charge> running = books.send(4, question());

    books.charges.settleInput(running.get(0), question(), READ);
    assertThat(held()).isEqualTo(3_000);
    books.hear(running.get(1), Feedback.overloaded());
    assertThat(held()).isEqualTo(2_000);
    books.charges.redirect(running.get(2), books.to("elsewhere", question()));
    assertThat(held()).isEqualTo(1_000);
  }

  @ParameterizedTest
  @CsvSource({"499, 0", "500, 1000"})
  void noneAreTakenIfACallFoundLessThanHalfOfItsCachedTokensSpent(long spent, long held) {
    arriveAndFindSpent(spent);

    books.send(question());

    assertThat(held()).isEqualTo(held);
  }

  @ParameterizedTest
  @CsvSource({"500, false", "600, true"})
  void a429BringsTheDoubtBackOnlyIfItsCallWasMostlyCached(long cached, boolean taken) {
    arriveAndFindSpent(0);
    cache(cached);

    books.hear(books.send(question()), Feedback.throttled());

    assertThat(upstream.deposits.areTaken()).isEqualTo(taken);
  }

  @ParameterizedTest
  @CsvSource({"0, 2000", "50000, 52000", "59000, 60000"})
  void aRemainderGetsBackItsCallsDepositAndHalfOfTheOthers(long reported, long believed) {
    Charge third = books.send(3, question()).getLast();

    books.hear(third, Feedback.limit(INPUT_TOKENS, 60_000, reported));

    assertThat(books.available(INPUT_TOKENS)).isEqualTo(believed);
  }

  @Test
  void aRemainderIsTakenAsItStandsOnceDepositsAreDisproved() {
    Charge earlier = books.send(question());
    upstream.deposits.compare(1_000, 0);

    books.hear(earlier, Feedback.limit(INPUT_TOKENS, 60_000, 50_000));

    assertThat(books.available(INPUT_TOKENS)).isEqualTo(50_000);
  }

  @ParameterizedTest
  @CsvSource({"500, 0", "5000, 1"})
  void a429ThatDepositsAccountForDoesNotPauseTheUpstream(long remaining, long pausedSeconds) {
    Charge charge = books.send(question());

    books.hear(charge, Feedback.limit(INPUT_TOKENS, 60_000, remaining));
    books.hear(charge, Feedback.throttled(ofSeconds(1)));

    assertThat(books.quotas.stats().pause()).hasSeconds(pausedSeconds);
  }

  @Test
  void depositsMayFillTheLimitOnInputExactlyWhateverTheOtherLimits() {
    books.quotas.configure(
        Quota.anthropic()
            .limit(INPUT_TOKENS, 6_000, ofMinutes(1), 6_000)
            .outputTokensPerMinute(100));

    books.send(5, question());
    assertThat(books.delays.learned(question())).isZero();
    books.send(question());
    assertThat(books.delays.learned(question())).isEqualTo(Nanos.SECOND);
  }

  @Test
  void aReportedLimitThatCountsInputBoundsThemAtNineTenths() {
    books.report(Meter.TOKENS, 10_000, 10_000);
    books.report(Meter.OUTPUT_TOKENS, 2_000, 2_000);
    books.report(INPUT_TOKENS, 0, 0);

    assertThat(upstream.inputLimit()).isEqualTo(9_000);
  }
}
