package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.REQUEST;
import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfiguredQuotaTest {
  /** Ten tokens a second. */
  private static final Quota TEN = Quota.settled().tokensPerMinute(600);

  @Nested
  class Charging {
    @Test
    void startsFullAndRefillsSteadily() {
      Rig rig = Rig.of(TEN);
      rig.admit(500, 100);

      assertThat(rig.refuse(20, 10).retryAfter()).contains(ofSeconds(3));
      rig.pass(2.999);
      rig.refuse(20, 10);
      rig.pass(0.001);
      rig.admit(20, 10);
      rig.pass(3600);
      assertThat(rig.available(TOKENS)).isEqualTo(600);
    }

    @Test
    void aCallThatAnyLimitRefusesSpendsNothing() {
      Rig rig = Rig.with(builder -> builder.tokenBudget(300).quota(TEN.requestsPerMinute(2)));
      Permit held = rig.admit(200, 0);

      assertThat(((Rejection) rig.ask(200, 0)).reason()).isEqualTo(RejectReason.BUDGET_LIMIT);
      held.release();
      rig.admit(100, 0).release();
      rig.refuse(100, 0);

      assertThat(rig.available(TOKENS)).isEqualTo(300);
      assertThat(rig.bulkhead.stats().inFlightTokens()).isZero();
    }

    @Test
    void onlyCompleteUsageIsRefunded() {
      Rig rig = Rig.of(TEN);
      rig.admit(100, 50).release(TokenUsage.of(80, 20));
      assertThat(rig.available(TOKENS)).isEqualTo(500);

      rig.admit(50, 50).release();
      rig.admit(50, 50).release(TokenUsage.of(0, 5));
      try (Permit cancelled = rig.admit(50, 50)) {
        cancelled.reportUsage(TokenUsage.of(10, 5));
      }
      assertThat(rig.available(TOKENS)).isEqualTo(200);
    }

    @Test
    void anOverrunIsDebtEvenOnPartialUsage() {
      Rig rig = Rig.of(TEN);
      try (Permit permit = rig.admit(100, 100)) {
        permit.reportUsage(TokenUsage.of(900, 100));
      }

      assertThat(rig.available(TOKENS)).isEqualTo(-400);
      assertThat(rig.refuse(10, 0).retryAfter()).contains(ofSeconds(41));
    }

    @Test
    void aRefundNeverFillsPastTheBurst() {
      Rig rig = Rig.of(TEN);
      Permit slow = rig.admit(100, 400);
      rig.pass(60);
      slow.release(TokenUsage.of(100, 0));

      assertThat(rig.available(TOKENS)).isEqualTo(600);
    }

    @Test
    void aCallLargerThanTheBurstStartsOnAFullBucket() {
      Rig rig = Rig.of(TEN.burst(TOKENS, 100));
      rig.admit(10, 0);

      assertThat(rig.refuse(500, 0).retryAfter()).contains(ofSeconds(1));
      rig.pass(1);
      rig.admit(500, 0);
      assertThat(rig.available(TOKENS)).isEqualTo(-400);
    }

    @Test
    void aCallLargerThanTheQuotaNeverFits() {
      for (Rig rig : List.of(Rig.of(TEN), Rig.waiting(TEN))) {
        Rejection rejection = rig.refuse(600, 1);

        assertThat(rejection.neverFits()).isTrue();
        assertThat(rejection.retryAfter()).isEmpty();
        assertThat(rig.available(TOKENS)).isEqualTo(600);
      }
    }

    @Test
    void theSlowestRateSetsTheRetryTime() {
      Rig rig = Rig.of(TEN.requestsPerDay(1));
      rig.admit(600, 0);

      assertThat(rig.refuse(600, 0).retryAfter()).contains(Duration.ofDays(1));
    }

    @Test
    void aPeriodAboveAMinuteIsAHardCap() {
      for (Quota preset : List.of(Quota.settled(), Quota.openAi(), Quota.gemini())) {
        Rig rig = Rig.of(preset.requestsPerDay(1_000));
        int served = 0;
        for (int minute = 0; minute < 24 * 60; minute++) {
          for (; rig.ask(1, 1) instanceof Permit permit; served++) {
            permit.release();
          }
          rig.pass(59.9);
        }
        assertThat(served).isEqualTo(1_000);
        rig.pass(150);
        assertThat(rig.available(REQUESTS)).isEqualTo(1_000);
      }
    }

    @Test
    void aLongRateStillKeepsASmallerBurstAndRefunds() {
      Rig rig = Rig.of(Quota.settled().limit(TOKENS, 1_000_000, Duration.ofDays(30), 1_000));
      rig.admit(500, 500).release(TokenUsage.of(500, 100));

      assertThat(rig.available(TOKENS)).isEqualTo(400);
    }

    @Test
    void anEndlessPeriodDoesNotOverflow() {
      for (Quota preset : List.of(Quota.settled(), Quota.azure())) {
        Rig rig = Rig.of(preset.limit(REQUESTS, 1, ChronoUnit.FOREVER.getDuration()));
        rig.admit(1, 1);
        rig.time.advance(Duration.ofDays(3650));

        rig.refuse(1, 1);
      }
    }

    @Test
    void inObserveModeARefusedCallRunsAndSpendsNothing() {
      Rig rig = Rig.with(builder -> builder.quota(TEN).mode(Mode.OBSERVE));
      rig.bulkhead.run(REQUEST, sized(550, 0), _ -> "");

      var bypassed = rig.bulkhead.run(REQUEST, sized(100, 0), call -> call.bypassed());

      assertThat(bypassed.orElseThrow().reason()).isEqualTo(RejectReason.RATE_LIMIT);
      assertThat(rig.available(TOKENS)).isEqualTo(50);
    }

    @Test
    @Tag("slow")
    void denseCallsAreCountedExactly() {
      long quota = 600_000_000_000L;
      Rig rig = Rig.of(Quota.settled().tokensPerMinute(quota).requestsPerMinute(quota));
      Permit previous = rig.admit(90, 10);
      for (int i = 1; i < 20_000; i++) {
        Permit next = rig.admit(90, 10);
        previous.release(TokenUsage.of(80, i % 1000 == 0 ? 70 : 0));
        previous = next;
      }

      assertThat(rig.available(TOKENS)).isEqualTo(quota - 19_999 * 80 - 19 * 70 - 100);
      assertThat(rig.available(REQUESTS)).isEqualTo(quota - 20_000);
    }

    @Test
    void denseCallsStopAtTheBurst() {
      Rig rig = Rig.of(Quota.settled().tokensPerMinute(600_000_000_000L).burst(TOKENS, 50_050));
      for (int i = 0; i < 500; i++) {
        rig.admit(100, 0).release();
      }

      rig.refuse(100, 0);
    }
  }

  @Nested
  class Presets {
    @Test
    void openAiTakesTheLargerOfInputAndCapForGood() {
      Rig rig = Rig.of(Quota.openAi().tokensPerMinute(10_000));
      rig.admit(1000, 3000).release(TokenUsage.of(500, 10).withCache(500, 0));

      assertThat(rig.available(TOKENS)).isEqualTo(9000 - 3000);
    }

    @Test
    void openAiTakesTheInputAloneOfARequestWithNoCap() {
      Quota quota = Quota.openAi().tokensPerMinute(1000);
      Rig rig = Rig.with(builder -> builder.quota(quota).estimator((_, _) -> 100));
      LlmRequest uncapped = LlmRequest.builder().user("Hello").build();
      rig.bulkhead.acquire(uncapped).orElseThrow().release(TokenUsage.of(100, 1500));

      assertThat(rig.available(TOKENS)).isEqualTo(900 - 100);
    }

    @Test
    void azureGivesNothingBackUntilAWindowHasPassed() {
      Rig rig = Rig.of(Quota.azure().tokensPerMinute(10_000));
      rig.admit(4000, 1000).release(TokenUsage.of(4000, 1));
      rig.pass(20);
      rig.admit(4000, 900);
      rig.pass(39);

      Duration wait = rig.refuse(100, 0).retryAfter().orElseThrow();
      assertThat(wait).isBetween(ofSeconds(1), ofSeconds(2));
      rig.time.advance(wait);
      assertThat(rig.available(TOKENS)).isEqualTo(5000);
    }

    @Test
    void anthropicChargesNoCacheReadsAndHoldsExpectedOutput() {
      Rig rig = Rig.of(Quota.anthropic().inputTokensPerMinute(100_000).outputTokensPerMinute(8000));
      rig.admit(50_000, 4000).release(TokenUsage.of(50_000, 100).withCache(45_000, 1000));
      assertThat(rig.available(INPUT_TOKENS)).isEqualTo(90_000 - 5000);
      assertThat(rig.available(OUTPUT_TOKENS)).isEqualTo(7200 - 100);

      for (int i = 0; i < 100; i++) {
        rig.pass(1);
        rig.admit(10, 4000).release(TokenUsage.of(10, 100));
      }
      for (int i = 0; i < 30; i++) {
        rig.admit(10, 4000);
      }
      assertThat(rig.available(OUTPUT_TOKENS)).isLessThan(7200 - 30 * 100);
    }

    @Test
    void anthropicAdmitsACapLargerThanItsOutputLimit() {
      Rig.of(Quota.anthropic().outputTokensPerMinute(8000)).admit(10, 64_000);
    }

    @Test
    void geminiCountsInputAloneAndAllowsForEstimatesThatProveLow() {
      Rig rig = Rig.of(Quota.gemini().tokensPerMinute(100_000));
      for (int i = 0; i < 50; i++) {
        rig.admit(1000, 8000).release(TokenUsage.of(1200, 8000));
      }
      assertThat(rig.available(TOKENS)).isEqualTo(99_000 - 50 * 1200);

      rig.admit(10_000, 0);
      assertThat(39_000 - rig.available(TOKENS)).isBetween(11_500L, 12_000L);
    }

    @ParameterizedTest
    @CsvSource({
      "us.anthropic.claude-sonnet-4-5-20250929-v1:0, 64000",
      "anthropic.claude-opus-4-8, 128000",
      "anthropic.claude-3-5-haiku-20241022-v1:0, 8192",
      "arn:aws:bedrock:us-east-1:1:application-inference-profile/x, 64000",
      "meta.llama3, 2048"
    })
    void bedrockReservesTheModelsLongestOutputOfARequestWithNoCap(String model, long output) {
      Rig rig =
          Rig.with(
              builder ->
                  builder.quota(Quota.bedrock().tokensPerMinute(200_000)).estimator((_, _) -> 100));
      Permit permit =
          rig.bulkhead
              .acquire(LlmRequest.builder().model(model).user("Hello").build())
              .orElseThrow();

      assertThat(rig.available(TOKENS)).isEqualTo(180_000 - 100 - output);
      permit.release(TokenUsage.of(100, 10));
      assertThat(rig.available(TOKENS)).isEqualTo(180_000 - 110);
    }

    @Test
    void bedrockWeighsOutputByTheBulkheadsModel() {
      Quota quota = Quota.bedrock().tokensPerMinute(100_000);
      Rig rig = new Rig("anthropic.claude-opus-4-8", 10, builder -> builder.quota(quota));
      rig.admit(1000, 500).release(TokenUsage.of(1000, 200).withCache(400, 0));

      assertThat(rig.available(TOKENS)).isEqualTo(90_000 - 600 - 15 * 200);
    }
  }

  @Nested
  class Waiting {
    @Test
    void waitersWakeOnTimeWithOneTimer() {
      Rig rig = Rig.waiting(TEN);
      rig.admit(600, 0);
      List<Long> started = new ArrayList<>();
      for (long size : new long[] {100, 300, 10}) {
        var _ =
            rig.enqueue(sized(size, 0)).thenRun(() -> started.add(rig.time.elapsed().toMillis()));
      }
      assertThat(rig.time.scheduled()).isOne();

      rig.pass(60);

      assertThat(started).containsExactly(10_000L, 40_000L, 41_000L);
      assertThat(rig.time.scheduled()).isZero();
    }

    @Test
    void aRefundStartsAWaiterAtOnce() {
      Rig rig = Rig.waiting(TEN);
      Permit running = rig.admit(100, 500);
      var waiter = rig.enqueue(sized(400, 0).withTimeout(ofSeconds(1)));

      running.release(TokenUsage.of(100, 50));
      rig.time.runDue();

      assertThat(waiter.getNow(null)).isInstanceOf(Permit.class);
    }

    @Test
    void aWaitThatIsSureToOutlastItsTimeoutIsRefusedAtOnce() {
      Rig settled = Rig.waiting(TEN);
      settled.admit(600, 0).release();
      Rig unrefunded = Rig.waiting(Quota.openAi().limit(TOKENS, 600, ofSeconds(60), 600));
      unrefunded.admit(600, 0);

      for (Rig rig : List.of(settled, unrefunded)) {
        Admission hopeless = rig.enqueue(sized(100, 0).withTimeout(ofSeconds(9))).getNow(null);
        assertThat(((Rejection) hopeless).retryAfter()).contains(ofSeconds(10));
        assertThat(rig.enqueue(sized(100, 0).withTimeout(ofSeconds(11)))).isNotDone();
      }
    }

    @Test
    void tenantsShareTheQuotaByTokens() {
      Rig rig = Rig.waiting(TEN);
      rig.admit(600, 0).release();
      long[] served = new long[2];
      for (int i = 0; i < 450; i++) {
        int tenant = i < 400 ? 0 : 1;
        long size = tenant == 0 ? 10 : 100;
        var _ =
            rig.enqueue(sized(size, 0).withTenant("t" + tenant))
                .thenAccept(
                    admission -> {
                      served[tenant] += size;
                      admission.orElseThrow().release();
                    });
      }

      rig.pass(300);

      assertThat(served[0]).isBetween(1400L, 1600L);
      assertThat(served[1]).isBetween(1400L, 1600L);
    }
  }

  @Nested
  class Revisions {
    @Test
    void whatWasSpentStaysSpent() {
      for (Quota preset : List.of(Quota.settled(), Quota.gemini())) {
        Rig rig = Rig.of(preset.requestsPerMinute(10));
        for (int i = 0; i < 6; i++) {
          rig.admit(1, 1);
        }

        rig.change(preset.requestsPerMinute(20));
        assertThat(rig.available(REQUESTS)).isEqualTo(14);
        rig.change(preset.requestsPerMinute(0));
        rig.change(preset.requestsPerMinute(5));
        assertThat(rig.available(REQUESTS)).isEqualTo(-1);
      }
    }

    @Test
    void aSharpCutLeavesAtMostOnePeriodOfDebt() {
      Rig rig = Rig.of(Quota.settled().tokensPerMinute(1_000_000));
      rig.admit(500_000, 0);
      rig.change(TEN);

      assertThat(rig.available(TOKENS)).isEqualTo(-600);
    }

    @Test
    void aNewRateRefundsNothingThatItNeverCharged() {
      Rig rig = Rig.of(Quota.settled().requestsPerMinute(100));
      Permit earlier = rig.admit(100, 400);
      rig.change(TEN);
      rig.admit(600, 0);
      earlier.release(TokenUsage.of(100, 0));

      assertThat(rig.available(TOKENS)).isZero();
    }

    @Test
    void aRateOfZeroPausesWaitersUntilItIsRaised() {
      Rig rig = Rig.waiting(Quota.settled().tokensPerMinute(0));
      var waiter = rig.enqueue(sized(100, 0).withTimeout(Duration.ofDays(1)));
      rig.pass(3600);
      assertThat(waiter).isNotDone();

      rig.change(TEN);
      rig.time.runDue();
      assertThat(waiter.getNow(null)).isInstanceOf(Permit.class);
    }
  }
}
