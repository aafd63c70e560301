package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Rig.sized;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What a call's charge comes to at its upstream, however the call ends. */
class ChargesTest {
  private static final CallOptions TO_A = sized(1_000, 0).withUpstream("a");

  private final Rig rig = Rig.with(builder -> builder);

  private void learnThatIsLeft(Rig rig, String upstream, long remaining) {
    try (Permit call = rig.ask(sized(0, 0).withUpstream(upstream)).orElseThrow()) {
      call.feedback(Feedback.limit(TOKENS, 60_000, remaining));
    }
  }

  @Test
  void aCallThatIsRefusedForItsOwnSakeOrGoesElsewhereCostsItsUpstreamNothing() {
    learnThatIsLeft(rig, "", 2_000);
    try (Permit refused = rig.admit(1_000, 0)) {
      refused.feedback(Feedback.refused(Feedback.Refused.Cause.SPEND_CAP));
    }
    try (Permit call = rig.admit(1_000, 0)) {
      rig.ask(TO_A.within(call)).orElseThrow().release();
    }

    assertThat(rig.available(TOKENS)).isEqualTo(2_000);
  }

  @Test
  void aGrantThatNobodyCollectsCostsItsUpstreamNothing() {
    Rig one = new Rig("test-model", 1, builder -> builder.maxQueue(1));
    learnThatIsLeft(one, "a", 2_000);
    Permit holder = one.ask(sized(0, 0)).orElseThrow();
    CompletableFuture<Admission> abandoned = one.enqueue(TO_A);
    holder.release();
    abandoned.cancel(false);
    one.pass(0);

    assertThat(one.available(TOKENS)).isEqualTo(2_000);
  }

  @Test
  void anAttemptIsSettledAtItsUpstreamAgainstItsOwnPrice() {
    learnThatIsLeft(rig, "a", 10_000);
    try (Permit call = rig.admit(5_000, 0)) {
      rig.ask(TO_A.within(call)).orElseThrow().release(TokenUsage.of(400, 0));
    }

    assertThat(rig.available(TOKENS)).isEqualTo(9_600);
  }

  @Test
  void eachVerdictOnOneCallCountsAsARetryOfItsOwn() {
    Rig waiting = Rig.waitingAndLearning();
    waiting.hear(100, Feedback.throttled(), Feedback.overloaded(), Feedback.throttled());

    assertThat(waiting.enqueue(sized(100, 0))).as("a call after a run of three").isNotDone();
    assertThat(waiting.stats().throttled()).isEqualTo(2);
    assertThat(waiting.stats().overloaded()).isEqualTo(1);
    assertThat(waiting.stats().concurrencyCap()).isEmpty();
  }

  @Test
  void aVerdictAfterTheReleaseRefundsTheTokensUnlessUsageWasSettled() {
    Rig configured = Rig.of(Quota.settled().tokensPerMinute(10_000));
    Permit failed = configured.admit(1_000, 0);
    Permit served = configured.admit(1_000, 0);
    failed.release();
    served.release(TokenUsage.of(300, 0));

    failed.feedback(Feedback.overloaded());
    served.feedback(Feedback.overloaded());

    assertThat(configured.available(TOKENS)).isEqualTo(9_700);
  }

  @Test
  void feedbackThatShowsRoomServesTheWaitersAtOnce() {
    Rig waiting = Rig.waitingAndLearning();
    Permit call = waiting.ask(TO_A).orElseThrow();
    call.feedback(Feedback.limit(TOKENS, 60_000, 0));
    waiting.pass(0.6);
    Permit later = waiting.ask(sized(0, 0).withUpstream("a").withMode(Mode.OBSERVE)).orElseThrow();
    CompletableFuture<Admission> waiter = waiting.enqueue(TO_A);
    assertThat(waiter).isNotDone();

    later.feedback(Feedback.limit(TOKENS, 60_000, 50_000));
    waiting.pass(0);

    assertThat(waiter).isCompleted();
  }

  @Test
  void aNewRuleRepricesTheCallsOfKnownUpstreams() {
    Rig configured = Rig.of(Quota.settled().tokensPerMinute(10_000));
    configured.change(Quota.openAi().tokensPerMinute(10_000));
    long before = configured.available(TOKENS);

    configured.admit(1_000, 600);

    assertThat(before - configured.available(TOKENS)).isEqualTo(1_000);
  }

  @Test
  void outputThatIsMeteredAsProducedKeepsASpareForTheLargestRecentOverrun() {
    Rig metered =
        Rig.of(Quota.anthropic().limit(OUTPUT_TOKENS, 10_000, Duration.ofMinutes(1), 10_000));
    for (int i = 0; i < 200; i++) {
      metered.admit(1, 1_000).release(TokenUsage.of(1, 0));
    }
    metered.admit(1, 1_000).release(TokenUsage.of(1, 1_000));
    metered.admit(1, 1_000).release(TokenUsage.of(1, 0));

    for (int i = 0; i < 1_000 && metered.ask(1, 1_000) instanceof Permit; i++) {
      assertThat(metered.available(OUTPUT_TOKENS)).isGreaterThan(900);
    }
    assertThat(metered.available(OUTPUT_TOKENS)).isBetween(900L, 1_020L);
  }

  @Test
  void oneShortReplyOnlyBeginsToLowerTheOutputThatIsHeld() {
    Rig metered = Rig.of(Quota.anthropic().outputTokensPerMinute(10_000));
    metered.admit(1, 1_000).release(TokenUsage.of(1, 0));
    long before = metered.available(OUTPUT_TOKENS);

    metered.admit(1, 1_000);

    assertThat(before - metered.available(OUTPUT_TOKENS)).isBetween(700L, 900L);
  }

  @Test
  void aPreviewOfAnAttemptKnowsWhetherItIsPaidFor() {
    Rig spent = Rig.of(Quota.settled().limit(REQUESTS, 1, Duration.ofMinutes(1)));
    CallOptions attempt = TO_A.within(spent.admit(1, 1));
    assertThat(spent.bulkhead.wouldAdmit(Rig.REQUEST, attempt).outcome())
        .isEqualTo(Preview.Outcome.ADMITTED);

    spent.ask(attempt).orElseThrow().release();

    assertThat(spent.bulkhead.wouldAdmit(Rig.REQUEST, attempt).outcome())
        .isEqualTo(Preview.Outcome.REJECTED);
  }

  @Test
  void theAttemptsOfABypassedCallAreNeverHeldAndSpendNothing() {
    Rig spent = Rig.of(Quota.settled().limit(REQUESTS, 1, Duration.ofMinutes(1)));
    spent.admit(1, 1);
    Permit bypassed = spent.ask(TO_A.withMode(Mode.OBSERVE)).orElseThrow();
    for (int i = 0; i < 2; i++) {
      assertThat(spent.bulkhead.wouldAdmit(Rig.REQUEST, TO_A.within(bypassed)).outcome())
          .isEqualTo(Preview.Outcome.ADMITTED);
      spent.ask(TO_A.within(bypassed)).orElseThrow().release();
    }
    bypassed.release();

    assertThat(spent.available(REQUESTS)).isZero();
    assertThat(spent.bulkhead.stats().bypasses().running()).isZero();
  }
}
