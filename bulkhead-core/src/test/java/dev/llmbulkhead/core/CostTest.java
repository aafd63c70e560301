package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.ToolDefinition;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What a call is charged, however it ends. */
class CostTest extends AdmissionRig {
  private final LlmBulkhead bulkhead = limited().build();
  private final List<BulkheadEvent.Released> released =
      Fixtures.record(bulkhead, BulkheadEvent.Released.class);
  private final CallOptions options = needing(ACME, 1_000, 500);

  private BulkheadBuilder limited() {
    Price tiered =
        PRICE
            .withCacheRead(money("100"))
            .withCacheWrite(money("1250"))
            .withReasoning(money("3000"))
            .withWebSearchFee(money("0.1"))
            .above(2_000, Price.perMillion(money("2000"), money("4000")));
    return builder(5)
        .prices(Prices.none().with("test-model", PRICE).with("tiered", tiered))
        .tenantSpend(SpendLimit.perMonth(money("100")));
  }

  private void assertCharged(String cost, long input, long output) {
    Balance balance = balance(bulkhead, "acme");
    assertThat(balance.used()).isEqualTo(cost);
    assertThat(balance.held()).isZero();
    assertThat(released).hasSize(1);
    assertThat(released.getFirst().cost()).contains(money(cost));
    assertThat(released.getFirst().charged())
        .extracting(TokenUsage::input, TokenUsage::output)
        .containsExactly(input, output);
    assertIdle(bulkhead);
  }

  private static LlmRequest to(String model) {
    return LlmRequest.builder().model(model).user("hi").maxTokens(50).build();
  }

  @Test
  void theWorstCaseIsHeldAndTheRealCostCharged() {
    Permit permit = permit(ask(bulkhead, ACME, 1_000, 500));
    assertThat(balance(bulkhead, "acme"))
        .extracting(Balance::used, Balance::held)
        .containsExactly(money("0"), money("2"));

    permit.release(TokenUsage.of(900, 3));

    assertCharged("0.906", 900, 3);
  }

  @Test
  void cachedAndReasoningTokensAreChargedOnceAtTheirOwnPrices() {
    bulkhead.run(
        to("tiered"),
        options,
        _ -> "",
        _ -> TokenUsage.of(1_000, 100).withCache(700, 200).withReasoning(40));

    // 100 fresh, 700 read, 200 written, 60 of text and 40 of reasoning.
    assertCharged("0.66", 1_000, 100);
  }

  @Test
  void aLongPromptIsHeldAndChargedAtItsTier() {
    bulkhead.run(
        to("tiered"),
        needing(ACME, 3_000, 1_000),
        _ -> assertThat(balance(bulkhead, "acme").held()).isEqualTo("10"),
        _ -> TokenUsage.of(3_000, 10));

    assertCharged("6.04", 3_000, 10);
  }

  @Test
  void webSearchesAreHeldForAndCharged() {
    LlmRequest searching =
        to("tiered").toBuilder().tool(ToolDefinition.ofBuiltIn("web_search_20250305")).build();

    bulkhead.run(
        searching,
        options,
        _ -> assertThat(balance(bulkhead, "acme").held()).isEqualTo("3.25"),
        _ -> TokenUsage.of(1_000, 0).withWebSearches(2));

    assertCharged("1.2", 1_000, 0);
  }

  @Test
  void aCallIsChargedByTheModelThatItsReplyNames() {
    LlmBulkhead listed =
        builder(5).tenantSpend(SpendLimit.perMonth(money("100"))).prices(Prices.builtIn()).build();
    Permit permit = listed.acquire(to("gpt-4o-mini"), options).orElseThrow();

    permit.feedback(Feedback.served("gpt-4o-2024-11-20"));
    permit.release(TokenUsage.of(1_000, 0));

    assertThat(balance(listed, "acme").used()).isEqualTo("0.0025");
  }

  @Test
  @Tag("slow")
  void aMillionSmallChargesAddUpExactly() {
    LlmBulkhead cheap =
        Fixtures.builder(1, time)
            .usageStore(store)
            .prices(
                Prices.none().with("test-model", Price.perMillion(money("0.018751"), money("1"))))
            .tenantSpend(SpendLimit.perDay(money("1")))
            .build();
    CallOptions one = needing(ACME, 1, 0);

    for (int i = 0; i < 1_000_000; i++) {
      cheap.run(REQUEST, one, _ -> "", _ -> TokenUsage.of(1, 0));
    }

    assertThat(balance(cheap, "acme").used()).isEqualTo("0.018751");
  }

  @Test
  void aReplyWithNoUsageIsChargedItsReservation() {
    bulkhead.run(REQUEST, options, _ -> "reply");

    assertCharged("2", 1_000, 500);
  }

  @Test
  void zerosFromAnSdkAreNoUsage() {
    bulkhead.run(REQUEST, options, _ -> "reply", _ -> TokenUsage.of(0, 0));

    assertCharged("2", 1_000, 500);
  }

  @Test
  void aPermitThatIsOnlyClosedIsChargedItsReservation() {
    permit(ask(bulkhead, ACME, 1_000, 500)).close();

    assertCharged("2", 1_000, 500);
  }

  @Test
  void aCancelledCallIsChargedItsPromptAndItsOutputSoFar() {
    Permit permit = permit(ask(bulkhead, ACME, 1_000, 500));
    permit.reportUsage(TokenUsage.of(0, 20));

    permit.close();

    assertCharged("1.04", 1_000, 20);
  }

  @Test
  void aStreamCutBeforeItsUsageIsChargedATokenForEachElement() {
    bulkhead.stream(REQUEST, options, _ -> Stream.generate(() -> "word"), _ -> null)
        .limit(7)
        .forEach(_ -> {});

    assertCharged("1.014", 1_000, 7);
  }

  @Test
  void aCallThatTimesOutIsChargedItsPrompt() {
    assertThatThrownBy(
            () ->
                bulkhead.run(
                    REQUEST,
                    options,
                    _ -> {
                      throw new UncheckedIOException(new SocketTimeoutException());
                    }))
        .isInstanceOf(UncheckedIOException.class);

    assertCharged("1", 1_000, 0);
  }

  @Test
  void aCallThatFailsWithNothingReportedCostsNothing() {
    assertThatThrownBy(
            () ->
                bulkhead.run(
                    REQUEST,
                    options,
                    _ -> {
                      throw new ConnectException();
                    }))
        .isInstanceOf(ConnectException.class);

    assertCharged("0", 0, 0);
  }

  @Test
  void aFailedStageCostsNothingAndACancelledOneItsPrompt() {
    var failing = new CompletableFuture<String>();
    var cancelled = new CompletableFuture<String>();
    var _ = bulkhead.runAsync(REQUEST, options, _ -> failing, _ -> null);
    var _ = bulkhead.runAsync(REQUEST, options, _ -> cancelled, _ -> null);

    failing.completeExceptionally(new IllegalStateException("400"));
    cancelled.cancel(true);

    assertThat(released)
        .extracting(event -> event.cost().orElseThrow())
        .containsExactly(money("0"), money("1"));
  }

  static Stream<Feedback> verdicts() {
    return Stream.of(
        Feedback.throttled(),
        Feedback.overloaded(),
        Feedback.unserved(),
        Feedback.refused(Feedback.Refused.Cause.TOO_LARGE));
  }

  @ParameterizedTest
  @MethodSource("verdicts")
  void aCallThatTheProviderTurnedAwayCostsNotEvenARequest(Feedback verdict) {
    bulkhead.usage().setQuota("acme", Quota.settled().requestsPerDay(1));
    Permit permit = permit(ask(bulkhead, ACME, 1_000, 500));

    permit.feedback(verdict);
    permit.close();

    assertCharged("0", 0, 0);
    assertThat(bulkhead.usage().balances(Account.tenant("acme")))
        .hasSize(2)
        .allMatch(balance -> balance.used().signum() == 0);
  }

  @Test
  void aCallbacksOwnRetryAfterA429IsCharged() {
    bulkhead.run(
        REQUEST,
        options,
        call -> {
          call.feedback(Feedback.throttled());
          return "";
        },
        _ -> TokenUsage.of(1_000, 0));

    assertCharged("1", 1_000, 0);
  }

  @Test
  void usageThatCanOnlyBeAMistakeDoesNotLockATenantOut() {
    permit(ask(bulkhead, ACME, 1_000, 500)).release(TokenUsage.of(4_294_967_295L, 1));

    assertCharged("2", 1_000, 500);
  }

  private Permit attempt(Call call, LlmRequest request, long input) {
    return (Permit) bulkhead.acquire(request, needing(ACME, input, 500).within(call));
  }

  @Test
  void eachAttemptIsPricedAloneAndItsCallNotAgain() {
    bulkhead.run(
        to("tiered"),
        needing(ACME, 1_500, 500),
        call -> {
          Permit refused = attempt(call, to("tiered"), 1_500);
          assertThat(balance(bulkhead, "acme").held()).as("one hold, not two").isEqualTo("3.375");
          refused.feedback(Feedback.unserved());
          refused.close();
          attempt(call, to("tiered"), 1_500).release(TokenUsage.of(1_500, 10));
          attempt(call, to("tiered"), 1_600).release(TokenUsage.of(1_600, 10));
          return "";
        },
        _ -> TokenUsage.of(3_100, 20));

    assertCharged("3.14", 3_100, 20);
  }

  @Test
  void attemptsAreChargedToTheirCallsTenantOrToTheirOwnIfItHasNone() {
    bulkhead.run(
        REQUEST,
        options,
        call -> {
          use(bulkhead, DEFAULTS.within(call), 1_000);
          use(bulkhead, DEFAULTS.within(call), 2_000);
          return "";
        });
    assertCharged("3", 3_000, 0);

    bulkhead.run(
        REQUEST,
        needing(DEFAULTS, 1_000, 500),
        call -> attempt(call, REQUEST, 1_000).release(TokenUsage.of(1_000, 0)));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo("4");
    assertThat(balance(bulkhead, "").left()).isEqualTo("100");
  }

  @Test
  void usageBeyondThatOfTheAttemptsIsChargedToo() {
    bulkhead.run(
        REQUEST,
        options,
        call -> attempt(call, REQUEST, 1_000).release(TokenUsage.of(1_000, 0)),
        _ -> TokenUsage.of(1_500, 0));

    assertCharged("1.5", 1_500, 0);
  }

  @Test
  void aToolLoopStopsAtTheLimitAndASmallCallCoversNoLargeAttempt() {
    List<Admission> attempts = new ArrayList<>();
    bulkhead.run(
        REQUEST,
        options,
        call -> {
          attempts.add(bulkhead.acquire(REQUEST, needing(ACME, 200_000, 0).within(call)));
          attempt(call, REQUEST, 99_000).release(TokenUsage.of(99_500, 0));
          return attempts.add(bulkhead.acquire(REQUEST, options.within(call)));
        });

    assertThat(attempts)
        .extracting(admission -> Fixtures.rejection(admission).reason())
        .containsExactly(RejectReason.SPEND_LIMIT, RejectReason.SPEND_LIMIT);
    assertCharged("99.5", 99_500, 0);
  }

  @Test
  void aSharedReplyIsChargedOnce() {
    LlmBulkhead sharing = limited().deduplicate().build();
    var reply = new CompletableFuture<String>();
    Callable<String> call =
        () -> sharing.run(REQUEST, options, _ -> reply.join(), _ -> TokenUsage.of(1_000, 0));
    var callers = List.of(Fixtures.blocked(call), Fixtures.blocked(call), Fixtures.blocked(call));

    reply.complete("once");

    assertThat(callers).allMatch(caller -> caller.result().equals("once"));
    assertThat(balance(sharing, "acme").used()).isEqualTo("1");
  }

  @Test
  void aModelWithNoPriceIsRefusedOnlyUnderASpendLimit() {
    LlmBulkhead unlimited = builder(1).name("free").tenantQuota(tokensPerDay(10_000)).build();
    var events = Fixtures.record(unlimited, BulkheadEvent.Released.class);

    Rejection refusal = Fixtures.rejection(bulkhead.acquire(to("my-azure-deployment"), ACME));
    unlimited.run(to("my-azure-deployment"), ACME, _ -> "");

    assertThat(refusal.reason()).isEqualTo(RejectReason.NO_PRICE);
    assertThat(refusal.fit()).isEqualTo(Rejection.Fit.NEVER);
    assertThat(refusal.message())
        .endsWith("the model 'my-azure-deployment' has no price; add one with Prices.with.");
    assertThat(events.getFirst().cost()).isEmpty();
  }

  @Test
  void withNothingConfiguredAListenerGetsTheListPrice() {
    LlmBulkhead plain = LlmBulkhead.builder("gpt-4o", 1).build();
    var events = Fixtures.record(plain, BulkheadEvent.Released.class);

    plain.run(REQUEST, DEFAULTS, _ -> "", _ -> TokenUsage.of(1_000, 100));

    assertThat(events.getFirst().cost()).contains(money("0.0035"));
  }

  @Test
  void aLowEstimateOvershootsByNoMoreThanItsError() {
    List<Permit> running = new ArrayList<>();
    for (int i = 0; i < 4; i++) {
      running.add(permit(ask(bulkhead, ACME, 25_000, 0)));
    }

    running.forEach(permit -> permit.release(TokenUsage.of(27_000, 0)));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo("108");
    refusal(ask(bulkhead, ACME, 1, 0));
  }
}
