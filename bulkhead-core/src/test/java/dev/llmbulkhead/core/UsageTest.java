package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import dev.llmbulkhead.BulkheadCallback;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.simulator.SimulatedTime;
import org.junit.jupiter.api.Test;

/** Usage reports and release. Every call here reserves 100 tokens of input and 50 of output. */
class UsageTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead = Fixtures.builder(9, time).tokenBudget(1_000).build();

  private Permit permit() {
    return bulkhead.acquire(REQUEST).orElseThrow();
  }

  @Test
  void theEstimateStandsInForAnInputOfZero() {
    Permit permit = permit();

    assertThat(permit.reportUsage(TokenUsage.of(0, 60)))
        .isEqualTo(new UsageReport(1, 150, 160, 160, 50, 0, true));
    assertThat(permit.reportUsage(TokenUsage.of(20, 60)))
        .isEqualTo(new UsageReport(2, 150, 80, 80, 50, 0, false));
    assertThat(permit().release(TokenUsage.of(0, 10))).isEqualTo(40);
  }

  @Test
  void eachFieldOnlyRisesAndTheSequenceOnlyWithAChange() {
    Permit permit = permit();
    var released = record(bulkhead, BulkheadEvent.Released.class);

    permit.reportUsage(TokenUsage.of(80, 10).withCache(30, 5).withReasoning(4));
    assertThat(permit.reportUsage(TokenUsage.of(70, 5).withCache(1, 1)).sequence()).isEqualTo(1);
    assertThat(permit.reportUsage(TokenUsage.of(70, 20)))
        .isEqualTo(new UsageReport(2, 150, 130, 100, 50, 30, false));
    permit.release();

    assertThat(released.getFirst().usage()).hasValue(new TokenUsage(80, 20, 30, 5, 4));
  }

  @Test
  void onceProgressiveAlwaysProgressive() {
    Permit permit = permit();

    assertThat(permit.reportProgress(TokenUsage.of(100, 10), 40, 5).held()).isEqualTo(45);
    assertThat(permit.reportUsage(TokenUsage.of(100, 25)).held()).isEqualTo(30);
    assertThat(permit.reportUsage(TokenUsage.of(100, 50)).held()).isEqualTo(5);
    assertThat(permit.reportUsage(TokenUsage.of(100, 57)).held()).isEqualTo(12);
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(12);
  }

  @Test
  void aProgressiveCallIgnoresAReportWithLessOutputWhole() {
    Permit permit = permit();
    UsageReport last = permit.reportProgress(TokenUsage.of(100, 30), 20, 0);

    assertThat(permit.reportProgress(TokenUsage.of(900, 10), 40, 9)).isEqualTo(last);
    assertThat(permit.reportUsage(TokenUsage.of(900, 29))).isEqualTo(last);
  }

  @Test
  void anInvalidProgressReportThrowsAndChangesNothing() {
    Permit permit = permit();
    TokenUsage usage = TokenUsage.of(100, 10);

    assertThatIllegalArgumentException()
        .isThrownBy(() -> permit.reportProgress(usage, 51, 0))
        .withMessageContainingAll("remainingOutput", "51", "50");
    assertThatIllegalArgumentException().isThrownBy(() -> permit.reportProgress(usage, -1, 0));
    assertThatIllegalArgumentException().isThrownBy(() -> permit.reportProgress(usage, 1, -1));
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    assertThat(permit.release()).isZero();
  }

  @Test
  void aHoldMayPassTheBudgetWhileNewCallsAreRefused() {
    Permit permit = permit();

    permit.reportUsage(TokenUsage.of(100, 2_000));

    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(2_100);
    assertThat(bulkhead.stats().availableTokens()).isZero();
    assertThat(rejection(bulkhead.acquire(REQUEST)).reason()).isEqualTo(BUDGET_LIMIT);
    permit.release();
    assertIdle(bulkhead);
  }

  @Test
  void afterReleaseNothingChanges() {
    Permit permit = permit();
    assertThat(permit.release(TokenUsage.of(100, 10))).isEqualTo(40);
    BulkheadStats before = bulkhead.stats();
    var events = record(bulkhead, BulkheadEvent.class);

    assertThat(permit.reportUsage(TokenUsage.of(500, 500)).held()).isZero();
    assertThat(permit.reportProgress(TokenUsage.of(500, 500), 10, 10).held()).isZero();
    assertThat(permit.release(TokenUsage.of(1, 1))).isZero();
    permit.close();

    assertThat(bulkhead.stats()).isEqualTo(before);
    assertThat(events).isEmpty();
  }

  @Test
  void anInterruptedStrangerCanRelease() {
    Permit permit = permit();

    var stranger =
        start(
            () -> {
              Thread.currentThread().interrupt();
              return permit.release(TokenUsage.of(100, 0));
            });

    assertThat(stranger.result()).isEqualTo(50);
    assertThat(stranger.endedInterrupted()).isTrue();
    assertIdle(bulkhead);
  }

  @Test
  void usageIsConsumedEvenIfTheHoldWasZero() {
    Permit permit = permit();
    permit.reportProgress(TokenUsage.of(100, 50), 0, 0);
    permit.release();
    bulkhead.acquire(REQUEST, reserving(0, 0)).orElseThrow().release(TokenUsage.of(3, 4));

    Counters totals = bulkhead.stats().counters();
    assertThat(totals.consumedTokens()).isEqualTo(157);
    assertThat(totals.refundedTokens()).isEqualTo(150);
  }

  @Test
  void theUsageReaderGivesTheFinalUsageOrLeavesTheLastReport() {
    var released = record(bulkhead, BulkheadEvent.Released.class);
    BulkheadCallback<TokenUsage, RuntimeException> reportThenReturn =
        call -> {
          call.reportUsage(TokenUsage.of(90, 30));
          return TokenUsage.of(80, 20);
        };

    bulkhead.run(REQUEST, DEFAULTS, reportThenReturn, result -> result);
    bulkhead.run(REQUEST, DEFAULTS, reportThenReturn, _ -> null);

    assertThat(released)
        .extracting(event -> event.usage().orElseThrow(), BulkheadEvent.Released::refunded)
        .containsExactly(tuple(TokenUsage.of(80, 20), 40L), tuple(TokenUsage.of(90, 30), 20L));
  }

  @Test
  void withoutABudgetNoTokensAreCounted() {
    LlmBulkhead plain = Fixtures.builder(1, time).build();
    Permit permit = keep(plain.acquire(REQUEST).orElseThrow());

    assertThat(permit.reportUsage(TokenUsage.of(7, 3)))
        .isEqualTo(new UsageReport(1, 0, 0, 10, 0, 0, false));
    assertThat(permit.release()).isZero();
    assertThat(plain.stats().counters().consumedTokens()).isZero();
    assertThat(plain.stats().counters().reservedTokens()).isZero();
  }
}
