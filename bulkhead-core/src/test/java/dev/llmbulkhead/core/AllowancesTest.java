package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofHours;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.Usage;
import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Who has which allowance, and what an operator can see and change. */
class AllowancesTest extends AdmissionRig {
  @Test
  void oneCallAtATimeStopsAtTheTenantsQuota() {
    LlmBulkhead bulkhead = builder(10).tenantQuota(tokensPerDay(1_000)).build();
    for (int i = 0; i < 10; i++) {
      use(bulkhead, ACME, 100);
    }
    time.advance(ofHours(1));

    Rejection refusal = refusal(ask(bulkhead, ACME, 100, 0));

    assertThat(refusal.reason()).isEqualTo(RejectReason.RATE_LIMIT);
    assertThat(refusal.constraint()).contains(Constraint.TENANT);
    assertThat(refusal.retryAfter()).contains(ofHours(23));
    assertThat(refusal.message())
        .isEqualTo(
            "Bulkhead 'test-model' refused the call (rate_limit): its tenant's limit of 1000 tokens"
                + " per 24 hours has 0 left (1000 used, 0 held by running calls) and resets by"
                + " 2027-01-02T00:00:00Z, but the call may need 100. Retry after 23 h.");
    use(bulkhead, tenant("other"), 1_000);
    assertIdle(bulkhead);
  }

  @ParameterizedTest
  @CsvSource({"REQUESTS,1", "TOKENS,37", "INPUT_TOKENS,30", "OUTPUT_TOKENS,7"})
  void eachMeterCountsItsOwn(Meter meter, long used) {
    LlmBulkhead bulkhead =
        builder(1).tenantQuota(Quota.settled().limit(meter, 500, ofDays(3))).build();

    permit(ask(bulkhead, ACME, 100, 200)).release(TokenUsage.of(30, 7));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo(BigDecimal.valueOf(used));
    assertThat(balance(bulkhead, "acme").left()).isEqualTo(BigDecimal.valueOf(500 - used));
  }

  @Test
  void theNarrowestSettingOfEachKindWins() {
    LlmBulkhead bulkhead =
        builder(1)
            .tenantQuota(tokensPerDay(100))
            .tenantSpend(SpendLimit.perMonth(money("5")))
            .tenantQuota("big", tokensPerDay(300))
            .admissionClass("free", ClassLimits.none())
            .admissionClass("pro", ClassLimits.none().withTenantQuota(tokensPerDay(200)))
            .build();
    use(bulkhead, ACME, 1);
    use(bulkhead, tenant("paying").withClass("pro"), 1);
    use(bulkhead, tenant("big").withClass("pro"), 1);

    assertThat(limitsOf(bulkhead, "acme")).containsExactlyInAnyOrder("100", "5");
    assertThat(limitsOf(bulkhead, "paying")).containsExactlyInAnyOrder("200", "5");
    assertThat(limitsOf(bulkhead, "big")).containsExactlyInAnyOrder("300", "5");

    bulkhead.usage().setQuota("big", Quota.settled().requestsPerDay(7));
    bulkhead
        .usage()
        .setSpend("big", SpendLimit.perDay(money("0.5")), SpendLimit.perMonth(money("9")));
    assertThat(limitsOf(bulkhead, "big")).containsExactlyInAnyOrder("7", "0.5", "9");

    bulkhead.usage().setQuota("big", Quota.settled());
    bulkhead.usage().setSpend("big");
    assertThat(limitsOf(bulkhead, "big")).containsExactlyInAnyOrder("300", "5");
  }

  private static List<String> limitsOf(LlmBulkhead bulkhead, String tenant) {
    return bulkhead.usage().balances(Account.tenant(tenant)).stream()
        .map(balance -> balance.limit().amount().toPlainString())
        .toList();
  }

  @Test
  void aChangeOfPlanOrLimitKeepsWhatWasUsed() {
    LlmBulkhead bulkhead =
        builder(1)
            .tenantQuota(tokensPerDay(100))
            .admissionClass("free", ClassLimits.none())
            .admissionClass("pro", ClassLimits.none().withTenantQuota(tokensPerDay(150)))
            .build();
    use(bulkhead, ACME, 100);
    refusal(ask(bulkhead, ACME.withClass("pro"), 51, 0));
    use(bulkhead, ACME.withClass("pro"), 50);

    Limits limits = bulkhead.limits().nextRevision();
    bulkhead.applyLimits(
        limits.withAllowances(limits.allowances().withTenantQuota(tokensPerDay(160))));

    refusal(ask(bulkhead, ACME, 11, 0));
    use(bulkhead, ACME, 10);
  }

  @Test
  void aClassAndTheBulkheadHaveTotalsAndARefusalTakesFromNone() {
    LlmBulkhead bulkhead =
        builder(5)
            .tenantQuota(tokensPerDay(5_000))
            .spend(SpendLimit.perDay(money("3")))
            .admissionClass("free", ClassLimits.none().withQuota(tokensPerDay(1_500)))
            .admissionClass("pro", ClassLimits.none())
            .build();
    use(bulkhead, tenant("a"), 1_000);

    assertThat(refusal(ask(bulkhead, ACME, 1_000, 0)).constraint())
        .contains(Constraint.ADMISSION_CLASS);
    use(bulkhead, tenant("b").withClass("pro"), 2_000);
    Rejection refusal = refusal(ask(bulkhead, ACME, 100, 0));

    assertThat(refusal.reason()).isEqualTo(RejectReason.SPEND_LIMIT);
    assertThat(refusal.constraint()).contains(Constraint.GLOBAL);
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("5000");
    assertThat(bulkhead.usage().balances(Account.admissionClass("free")).getFirst().left())
        .isEqualTo("500");
    assertThat(bulkhead.usage().balances(Account.bulkhead("test-model")).getFirst().used())
        .isEqualTo("3");
  }

  @Test
  void bulkheadsOfOneStoreShareMoneyAndShareTokensOnlyByName() {
    Function<String, BulkheadBuilder> named =
        name ->
            builder(5)
                .name(name)
                .tenantSpend(SpendLimit.perMonth(money("2.5")))
                .tenantQuota(tokensPerDay(1_000));
    LlmBulkhead chat = named.apply("chat").build();
    LlmBulkhead embeddings = named.apply("embeddings").build();
    LlmBulkhead fallback = named.apply("fallback").usageName("chat").build();

    use(chat, ACME, 1_000);
    assertThat(refusal(ask(fallback, ACME, 1, 0)).reason()).isEqualTo(RejectReason.RATE_LIMIT);
    use(embeddings, ACME, 1_000);
    time.advance(ofDays(1));

    assertThat(refusal(ask(chat, ACME, 501, 0)).reason()).isEqualTo(RejectReason.SPEND_LIMIT);
    use(fallback, ACME, 500);
  }

  @Test
  void callsWithNoTenantShareOneAllowance() {
    LlmBulkhead bulkhead = builder(1).tenantQuota(tokensPerDay(100)).build();
    use(bulkhead, DEFAULTS, 100);

    refusal(ask(bulkhead, DEFAULTS, 1, 0));
    assertThat(balance(bulkhead, "").used()).isEqualTo("100");
  }

  @Test
  void namesAreComparedExactly() {
    LlmBulkhead bulkhead = builder(1).tenantQuota(tokensPerDay(100)).build();
    List<String> names = List.of("Aa", "BB", "aa", "Aa ", "a\0", "\ud800", "\ud801", "test-model");
    names.forEach(name -> use(bulkhead, tenant(name), 100));

    assertThat(bulkhead.usage().largest(Unit.TOKENS, 100))
        .extracting(balance -> balance.account().name())
        .containsExactlyInAnyOrderElementsOf(names);
  }

  @Test
  void theLargestComeFirstWhateverTheirPlansCycle() {
    LlmBulkhead bulkhead =
        builder(1)
            .tenantSpend(SpendLimit.perDay(money("10")))
            .admissionClass("free", ClassLimits.none())
            .admissionClass(
                "pro", ClassLimits.none().withTenantSpend(SpendLimit.perMonth(money("90"))))
            .build();
    for (int i = 1; i <= 40; i++) {
      use(bulkhead, tenant("t" + i).withClass(i % 2 == 0 ? "free" : "pro"), i);
    }

    assertThat(bulkhead.usage().largest(Unit.MONEY, 3))
        .extracting(
            balance -> balance.account().name() + " " + balance.used() + " " + balance.left())
        .containsExactly("t40 0.04 9.96", "t39 0.039 89.961", "t38 0.038 9.962");
  }

  @Test
  void aGrantLastsItsCycleAndLeavesWhatWasUsed() {
    LlmBulkhead bulkhead = builder(1).tenantSpend(SpendLimit.perDay(money("1"))).build();
    use(bulkhead, ACME, 1_000);

    bulkhead.usage().grant(Account.tenant("acme"), Unit.MONEY, money("2.50"));

    use(bulkhead, ACME, 2_000);
    assertThat(balance(bulkhead, "acme"))
        .extracting(Balance::used, Balance::granted, Balance::left)
        .containsExactly(money("3"), money("2.5"), money("0.5"));
    time.advance(ofDays(1));
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("1");
  }

  @Test
  void aResetForgetsThePastButChargesRunningCalls() {
    LlmBulkhead bulkhead = builder(2).tenantQuota(tokensPerDay(100)).build();
    LlmBulkhead other = builder(2).name("other").tenantQuota(tokensPerDay(100)).build();
    use(bulkhead, ACME, 60);
    use(other, ACME, 60);
    Permit running = permit(ask(bulkhead, ACME, 40, 0));

    bulkhead.usage().reset(Account.tenant("acme"));
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("60");
    running.release(TokenUsage.of(30, 0));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo("30");
    assertThat(balance(other, "acme").used()).isEqualTo("60");
  }

  @Test
  void wouldAdmitSeesTheAllowanceAndTakesNothing() {
    LlmBulkhead bulkhead = builder(1).tenantQuota(tokensPerDay(100)).fairQueue(5).build();
    Permit running = permit(ask(bulkhead, ACME, 10, 50));

    assertThat(bulkhead.wouldAdmit(REQUEST, needing(ACME, 50, 0)).outcome())
        .isEqualTo(Preview.Outcome.QUEUED);
    running.release(TokenUsage.of(10, 20));
    assertThat(bulkhead.wouldAdmit(REQUEST, needing(ACME, 70, 0)).outcome())
        .isEqualTo(Preview.Outcome.ADMITTED);
    assertThat(bulkhead.wouldAdmit(REQUEST, needing(ACME, 71, 0)).outcome())
        .isEqualTo(Preview.Outcome.REJECTED);
    assertThat(balance(bulkhead, "acme").left()).isEqualTo("70");
  }

  @Test
  void observeModeRefusesNothingAndCountsEverything() {
    LlmBulkhead bulkhead =
        builder(5)
            .tenantSpend(SpendLimit.perDay(money("1")))
            .fairQueue(5)
            .mode(Mode.OBSERVE)
            .build();
    var bypassed = Fixtures.record(bulkhead, BulkheadEvent.BypassReleased.class);
    Permit first = permit(ask(bulkhead, ACME, 1_000, 0));

    use(bulkhead, ACME, 500);
    first.release(TokenUsage.of(1_000, 0));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo("1.5");
    assertThat(bypassed)
        .singleElement()
        .satisfies(event -> assertThat(event.cost()).contains(money("0.5")));
    assertThat(bulkhead.stats().bypasses().byReason()).containsEntry(RejectReason.SPEND_LIMIT, 1L);
  }

  @Test
  void aCallLargerThanTheWholeAllowanceIsToldSo() {
    LlmBulkhead bulkhead = builder(1).tenantQuota(tokensPerDay(1_000)).fairQueue(5).build();

    assertThat(refusal(ask(bulkhead, ACME, 1_001, 0)).fit()).isEqualTo(Rejection.Fit.NEVER);
    assertThat(
            Fixtures.rejection(bulkhead.acquire(LlmRequest.builder().user("hi").build(), ACME))
                .fit())
        .isEqualTo(Rejection.Fit.NEVER_WITH_DEFAULT_OUTPUT_CAP);
  }

  @Test
  void aLimitOfZeroStopsEvenAnEmptyCall() {
    LlmBulkhead bulkhead = builder(1).build();
    bulkhead.usage().setSpend("acme", SpendLimit.perMonth(BigDecimal.ZERO));

    Rejection refusal = refusal(ask(bulkhead, ACME, 0, 0));

    assertThat(refusal.neverFits()).isFalse();
    assertThat(refusal.retryAfter()).isEmpty();
    use(bulkhead, tenant("other"), 1_000_000);
  }

  @Test
  void aLimitOverMoreThanAnHourNeedsAStore() {
    BulkheadBuilder daily = Fixtures.builder(1, time).tenantQuota(tokensPerDay(5));
    BulkheadBuilder inClass =
        Fixtures.builder(1, time)
            .admissionClass("a", ClassLimits.none().withSpend(SpendLimit.perWeek(money("1"))));
    LlmBulkhead hourly =
        Fixtures.builder(1, time)
            .tenantQuota(Quota.settled().limit(Meter.TOKENS, 5, ofHours(1)))
            .build();
    Limits before = hourly.limits();

    assertThatIllegalArgumentException()
        .isThrownBy(daily::build)
        .withMessageContainingAll("usageStore", "5 tokens per 24 hours", "UsageStore.inMemory()");
    assertThatIllegalArgumentException()
        .isThrownBy(inClass::build)
        .withMessageContaining("1 per week in UTC");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> hourly.usage().setQuota("acme", tokensPerDay(5)));
    assertThatIllegalArgumentException()
        .isThrownBy(
            () ->
                hourly.applyLimits(
                    before
                        .nextRevision()
                        .withAllowances(Allowances.none().withQuota(tokensPerDay(5)))));
    assertThat(hourly.limits()).isEqualTo(before);
    refusal(ask(hourly, ACME, 6, 0));
  }

  @Test
  void limitsCanBeAddedToABulkheadThatHadNone() {
    LlmBulkhead own = Fixtures.builder(1, time).build();
    LlmBulkhead applied = Fixtures.builder(1, time).build();
    Quota one = Quota.settled().requestsPerMinute(1);

    own.usage().setQuota("acme", one);
    applied.applyLimits(
        applied.limits().nextRevision().withAllowances(Allowances.none().withTenantQuota(one)));

    for (LlmBulkhead bulkhead : List.of(own, applied)) {
      use(bulkhead, ACME, 1);
      refusal(ask(bulkhead, ACME, 1, 0));
    }
  }

  @Test
  void badInputIsNamed() {
    Usage usage = builder(1).tenantQuota(tokensPerDay(5)).build().usage();
    SpendLimit daily = SpendLimit.perDay(money("1"));
    Map<String, Runnable> cases =
        Map.of(
            "Quota.settled()", () -> builder(1).tenantQuota(Quota.openAi().tokensPerDay(5)),
            "a shorter period",
                () -> builder(1).tenantQuota(tokensPerDay(5).burst(Meter.TOKENS, 2)),
            "at most one for each unit and cycle", () -> builder(1).tenantSpend(daily, daily),
            "the amount of money is -1", () -> SpendLimit.perDay(money("-1")),
            "at most 12 decimals", () -> SpendLimit.perDay(new BigDecimal(Double.toString(1e-13))),
            "from 0 to 4000000", () -> SpendLimit.perDay(money("1e999999999")),
            "like 'day'", () -> Cycle.parse("month in Mars/Olympus"),
            "a class of this bulkhead", () -> usage.balances(Account.admissionClass("nobody")),
            "that the account has a limit of",
                () -> usage.grant(Account.tenant("a"), Unit.MONEY, money("1")),
            "that tenants have a limit of", () -> usage.largest(Unit.REQUESTS, 5));

    cases.forEach(
        (message, bad) ->
            assertThatIllegalArgumentException()
                .isThrownBy(bad::run)
                .withMessageContaining(message));
  }
}
