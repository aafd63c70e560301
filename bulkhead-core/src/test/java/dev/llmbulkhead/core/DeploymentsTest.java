package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.tuple;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Which deployment a call goes to. */
class DeploymentsTest extends AdmissionRig {
  private static final Deployment ONE_SLOT = Deployment.of().withMaxConcurrent(1);

  private static Deployment perMinute(long tokens) {
    return Deployment.of(Quota.settled().tokensPerMinute(tokens));
  }

  private LlmBulkhead of(Deployment east, Deployment west) {
    return builder(100).deployment("east", east).deployment("west", west).fairQueue(100).build();
  }

  private String where(CompletableFuture<Admission> future) {
    return permit(future).deployment().orElseThrow();
  }

  private static void change(LlmBulkhead bulkhead, UnaryOperator<Limits> edit) {
    assertThat(bulkhead.applyLimits(edit.apply(bulkhead.limits().nextRevision()))).isTrue();
  }

  @Test
  void callsFillUnequalQuotasEvenlyAndAWaiterTakesTheFirstToHaveRoom() {
    LlmBulkhead bulkhead = of(perMinute(3_000), perMinute(1_000));
    Map<String, Long> calls =
        Stream.generate(() -> where(ask(bulkhead, DEFAULTS, 100, 0)))
            .limit(20)
            .collect(Collectors.groupingBy(name -> name, Collectors.counting()));
    assertThat(calls).isEqualTo(Map.of("east", 15L, "west", 5L));
    for (int i = 0; i < 20; i++) {
      permit(ask(bulkhead, DEFAULTS, 100, 0));
    }

    var waiting = ask(bulkhead, DEFAULTS, 100, 0);
    time.advance(ofMillis(1_999));
    assertThat(waiting).isNotDone();
    time.advance(ofMillis(1));

    assertThat(where(waiting)).isEqualTo("east");
  }

  @Test
  void aCallIsBoundOnlyWhenItsTurnComes() {
    LlmBulkhead bulkhead = of(ONE_SLOT, ONE_SLOT);
    Permit east = permit(ask(bulkhead, DEFAULTS, 1, 0));
    Permit west = permit(ask(bulkhead, DEFAULTS, 1, 0));
    var waiting = ask(bulkhead, DEFAULTS, 1, 0);

    west.close();

    assertThat(where(waiting)).isEqualTo("west");
    east.close();
    permit(waiting).close();
    assertThat(bulkhead.stats().deployments().values())
        .extracting(BulkheadStats.DeploymentStats::inFlight, BulkheadStats.DeploymentStats::started)
        .containsExactly(tuple(0, 1L), tuple(0, 2L));
    assertIdle(bulkhead);
  }

  @Test
  void runStreamsAndBatchesSeeTheirDeployment() throws Exception {
    LlmBulkhead bulkhead = of(ONE_SLOT.withMaxConcurrent(0), ONE_SLOT);

    assertThat(bulkhead.run(REQUEST, Call::deployment)).contains("west");
    assertThat(
            bulkhead.stream(REQUEST, DEFAULTS, call -> call.deployment().stream(), _ -> null)
                .toList())
        .containsExactly("west");
    assertThat(
            bulkhead
                .batch(List.of(1, 2, 3), _ -> REQUEST)
                .run((_, call) -> call.deployment().orElseThrow()))
        .containsOnly("west");
    assertThat(builder(1).build().run(REQUEST, Call::deployment)).isEmpty();
  }

  @Test
  void withNoQueueTheRefusalSaysWhatAllLack() {
    LlmBulkhead slots = builder(9).deployment("a", ONE_SLOT).build();
    LlmBulkhead rates =
        builder(9).deployment("a", perMinute(60)).deployment("b", perMinute(600)).build();
    permit(ask(slots, DEFAULTS, 1, 0));
    permit(ask(rates, DEFAULTS, 600, 0));
    permit(ask(rates, DEFAULTS, 60, 0));

    Rejection full = refusal(ask(slots, DEFAULTS, 1, 0));
    Rejection spent = refusal(ask(rates, DEFAULTS, 10, 0));

    assertThat(full.reason()).isEqualTo(RejectReason.CONCURRENCY_LIMIT);
    assertThat(full.constraint()).contains(Constraint.DEPLOYMENT);
    assertThat(spent.retryAfter()).contains(ofSeconds(1));
    assertThat(spent.message())
        .contains("no deployment that it may use has room", "600 tokens per minute");
    assertThat(refusal(ask(rates, DEFAULTS, 601, 0)).neverFits()).isTrue();
  }

  @Test
  void aLargeCallPassesOverASmallContextAndOneTooLargeForAllTriesTheLargest() {
    LlmBulkhead bulkhead =
        of(
            Deployment.of().withContextLimit(1_000),
            Deployment.of().withContextLimit(5_000).withTier(1, ofSeconds(9)));

    assertThat(where(ask(bulkhead, DEFAULTS, 900, 100))).isEqualTo("east");
    assertThat(where(ask(bulkhead, DEFAULTS, 900, 101))).isEqualTo("west");
    assertThat(where(ask(bulkhead, DEFAULTS, 9_000, 0))).isEqualTo("west");
  }

  @Test
  void optionsNarrowTheChoice() {
    LlmBulkhead bulkhead = of(Deployment.of(), Deployment.of());

    assertThat(where(ask(bulkhead, DEFAULTS.withDeployments(Set.of("west", "gone")), 1, 0)))
        .isEqualTo("west");
    assertThat(where(ask(bulkhead, DEFAULTS.withoutDeployment("east"), 1, 0))).isEqualTo("west");
    Rejection refusal =
        refusal(ask(bulkhead, DEFAULTS.withoutDeployment("east").withoutDeployment("west"), 1, 0));
    assertThat(refusal.reason()).isEqualTo(RejectReason.NO_DEPLOYMENT);
    assertThat(refusal.neverFits()).isTrue();
  }

  @Test
  void aCallSpillsWhenItsTimeIsUpOrAtOnceIfThatIsCertain() {
    Deployment dear = Deployment.of().withTier(1, ofSeconds(5));
    LlmBulkhead bySlot = of(ONE_SLOT, dear);
    LlmBulkhead byRate =
        of(Deployment.of(Quota.openAi().limit(Meter.TOKENS, 600, ofMinutes(1), 600)), dear);
    Permit first = permit(ask(bySlot, DEFAULTS, 1, 0));
    var stays = ask(bySlot, DEFAULTS, 1, 0);
    var spills = ask(bySlot, DEFAULTS, 1, 0);
    permit(ask(byRate, DEFAULTS, 600, 0));
    assertThat(where(ask(byRate, DEFAULTS, 51, 0))).isEqualTo("west");
    var soon = ask(byRate, DEFAULTS, 40, 0);

    time.advance(ofMillis(4_999));
    first.close();
    assertThat(where(stays)).isEqualTo("east");
    assertThat(spills).isNotDone();
    time.advance(ofMillis(1));

    assertThat(where(spills)).isEqualTo("west");
    assertThat(where(soon)).isEqualTo("east");
  }

  @Test
  void aCallThatCannotWaitForItsTierSpillsRatherThanBeRefused() {
    LlmBulkhead bulkhead = of(ONE_SLOT, Deployment.of().withTier(1, ofSeconds(5)));
    permit(ask(bulkhead, DEFAULTS, 1, 0));

    assertThat(where(ask(bulkhead, DEFAULTS.withTimeout(Duration.ZERO), 1, 0))).isEqualTo("west");
    var brief = ask(bulkhead, DEFAULTS.withTimeout(ofSeconds(1)), 1, 0);
    time.advance(ofSeconds(1));
    assertThat(where(brief)).isEqualTo("west");
  }

  static Stream<ClassLimits> ownLimits() {
    return Stream.of(
        ClassLimits.none().withTenantSlots(1),
        ClassLimits.none().withSlotCeiling(1),
        ClassLimits.none().withTenantQuota(Quota.settled().tokensPerMinute(100)));
  }

  @ParameterizedTest
  @MethodSource("ownLimits")
  void aTenantsOwnLimitCausesNoSpill(ClassLimits own) {
    LlmBulkhead bulkhead =
        builder(100)
            .deployment("east", ONE_SLOT)
            .deployment("west", Deployment.of().withTier(1, ofSeconds(5)))
            .admissionClass("capped", own)
            .admissionClass("other", ClassLimits.none())
            .fairQueue(100)
            .build();
    Permit running = permit(ask(bulkhead, ACME.withDeployments(Set.of("west")), 10, 90));
    var capped = ask(bulkhead, ACME, 10, 0);
    Permit other = permit(ask(bulkhead, DEFAULTS.withClass("other"), 10, 0));
    time.advance(ofSeconds(30));

    running.release(TokenUsage.of(10, 0));
    time.advance(ofSeconds(4));
    other.close();

    assertThat(where(capped)).isEqualTo("east");
  }

  @Test
  void eachDeploymentsModelHasItsPrice() {
    LlmBulkhead bulkhead =
        builder(9)
            .prices(
                Prices.none()
                    .with("test-model", PRICE)
                    .with("dear", Price.perMillion(money("5000"), money("0"))))
            .deployment("east", ONE_SLOT)
            .deployment("west", ONE_SLOT.withModel("dear"))
            .tenantSpend(SpendLimit.perDay(money("100")))
            .build();
    Permit east = permit(ask(bulkhead, ACME, 1_000, 0));
    Permit west = permit(ask(bulkhead, ACME, 2_000, 0));
    assertThat(balance(bulkhead, "acme").held()).isEqualTo("11");

    east.release(TokenUsage.of(1_000, 0));
    west.release(TokenUsage.of(1_000, 0));

    assertThat(balance(bulkhead, "acme").used()).isEqualTo("6");
  }

  @Test
  void deploymentsAreAddedDrainedAndRemovedUnderWaiters() {
    LlmBulkhead bulkhead = of(ONE_SLOT, ONE_SLOT);
    Permit east = permit(ask(bulkhead, DEFAULTS, 1, 0));
    Permit west = permit(ask(bulkhead, DEFAULTS, 1, 0));
    var first = ask(bulkhead, DEFAULTS, 1, 0);
    var onlyWest = ask(bulkhead, DEFAULTS.withDeployments(Set.of("west")), 1, 0);
    var second = ask(bulkhead, DEFAULTS, 1, 0);

    change(bulkhead, limits -> limits.withDeployment("north", ONE_SLOT));
    assertThat(where(first)).isEqualTo("north");
    change(
        bulkhead,
        limits ->
            limits.withDeployment("east", ONE_SLOT.withDraining(true)).withoutDeployment("west"));
    east.close();
    west.close();

    assertThat(refusal(onlyWest).reason()).isEqualTo(RejectReason.NO_DEPLOYMENT);
    assertThat(second).isNotDone();
    permit(first).close();
    assertThat(where(second)).isEqualTo("north");
  }

  @Test
  void aCallGoesOnWithItsAttemptsWhenItsSharedDeploymentIsRemoved() {
    LlmBulkhead bulkhead =
        builder(9)
            .name("chat")
            .deployment("east", Deployment.of())
            .fairQueue(1)
            .shareLimits(
                (name, terms, listener) ->
                    new MemoryGate(time::execute).open(name, terms, listener))
            .build();
    Permit call = permit(ask(bulkhead, DEFAULTS, 1, 0));
    permit(ask(bulkhead, DEFAULTS.within(call), 1, 0)).close();

    change(bulkhead, limits -> limits.withDeployment("west", ONE_SLOT).withoutDeployment("east"));

    assertThat(where(ask(bulkhead, DEFAULTS.within(call), 1, 0))).isEqualTo("east");
  }

  @Test
  void aChangeKeepsWhatADeploymentHasSpent() {
    LlmBulkhead bulkhead = builder(9).deployment("east", perMinute(100)).build();
    permit(ask(bulkhead, DEFAULTS, 100, 0));

    change(bulkhead, limits -> limits.withDeployment("east", perMinute(100).withModel("other")));

    refusal(ask(bulkhead, DEFAULTS, 50, 0));
    bulkhead.resetQuota();
    permit(ask(bulkhead, DEFAULTS, 50, 0));
  }

  @Test
  void badSettingsAreNamed() {
    LlmBulkhead routed = builder(1).deployment("east", ONE_SLOT).build();
    LlmBulkhead plain = builder(1).build();

    assertThatIllegalArgumentException()
        .isThrownBy(builder(1).deployment("east", ONE_SLOT).quota(Quota.openAi())::build)
        .withMessageContaining("each of which has its own");
    assertThatIllegalArgumentException()
        .isThrownBy(builder(1).deployment(" ", ONE_SLOT)::build)
        .withMessageContaining("deployment name");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> change(routed, limits -> limits.withoutDeployment("east")))
        .withMessageContaining("deployments is not set");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> change(plain, limits -> limits.withDeployment("east", ONE_SLOT)))
        .withMessageContaining("deployments is set");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> routed.limits().withoutDeployment("west"))
        .withMessageContaining("one of [east]");
  }

  private static LlmRequest about(String document, String question) {
    return LlmRequest.builder().user(document.repeat(10_000) + question).maxTokens(1).build();
  }

  private CompletableFuture<Admission> ask(LlmBulkhead bulkhead, LlmRequest request, long input) {
    return Fixtures.keep(bulkhead.acquireAsync(request, needing(DEFAULTS, input, 0)));
  }

  @Test
  void aPromptGoesWhereItsBeginningIsCachedForFiveMinutes() {
    LlmBulkhead bulkhead = of(Deployment.of(), Deployment.of());
    assertThat(where(ask(bulkhead, about("one ", "why?"), 10_000))).isEqualTo("east");
    assertThat(where(ask(bulkhead, about("two ", "why?"), 10_000))).isEqualTo("west");

    for (int i = 0; i < 3; i++) {
      time.advance(ofMinutes(4));
      assertThat(where(ask(bulkhead, about("one ", "question " + i), 10_000))).isEqualTo("east");
    }
    LlmRequest light = LlmRequest.builder().prefixes(about("one ", "").prefixes()).build();
    assertThat(where(ask(bulkhead, light, 10_000))).isEqualTo("east");
    time.advance(ofMinutes(5));

    assertThat(where(ask(bulkhead, about("one ", "late"), 10_000))).isEqualTo("west");
  }

  @Test
  void aCallWaitsForItsCacheOnlyAsLongAsThatSaves() {
    LlmBulkhead bulkhead = of(perMinute(600_000), perMinute(600_000));
    permit(ask(bulkhead, about("one ", ""), 10_000));
    permit(ask(bulkhead, DEFAULTS.withDeployments(Set.of("east")), 585_000, 0));

    var worthHalfASecond = ask(bulkhead, about("one ", "a"), 10_000);
    assertThat(worthHalfASecond).isNotDone();
    time.advance(ofMillis(500));

    assertThat(where(worthHalfASecond)).isEqualTo("east");
    assertThat(where(ask(bulkhead, about("one ", "b"), 10_000))).isEqualTo("west");
  }

  @Test
  void inABacklogACallWaitsLongerForItsCacheWhileTheOtherDeploymentBanksItsQuota() {
    LlmBulkhead bulkhead = of(perMinute(60_000), perMinute(120_000));
    CallOptions east = DEFAULTS.withDeployments(Set.of("east"));
    permit(bulkhead.acquireAsync(about("one ", ""), needing(east, 60_000, 0)));
    permit(ask(bulkhead, DEFAULTS.withoutDeployment("east"), 120_000, 0));
    var first = ask(bulkhead, DEFAULTS, 40_000, 0);
    var warm = ask(bulkhead, about("one ", "a"), 30_000);
    var cold = ask(bulkhead, DEFAULTS, 20_000, 0);
    var later = ask(bulkhead, DEFAULTS, 1, 0);
    // West takes the first after 20 s, and is raised so that it has room again before east.
    time.advance(ofSeconds(20));
    assertThat(where(first)).isEqualTo("west");
    change(bulkhead, limits -> limits.withDeployment("west", perMinute(145_000)));

    time.advance(ofSeconds(9));
    assertThat(warm).isNotDone();
    time.advance(ofSeconds(1));

    assertThat(where(warm)).isEqualTo("east");
    assertThat(where(cold)).isEqualTo("west");
    assertThat(later).isDone();
  }

  private static LlmRequest following(String id) {
    return LlmRequest.builder().user("and then?").param("previous_response_id", id).build();
  }

  @Test
  void aCallThatNamesStateWaitsForItsDeploymentAndHoldsUpNoOther() {
    LlmBulkhead bulkhead = of(Deployment.of(), ONE_SLOT);
    Permit maker = permit(ask(bulkhead, DEFAULTS.withoutDeployment("east"), 1, 0));
    maker.feedback(Feedback.served("model", following("resp_1").references().getFirst()));
    change(bulkhead, limits -> limits.withDeployment("west", ONE_SLOT.withDraining(true)));

    var pinned = ask(bulkhead, following("resp_1"), 1);
    assertThat(where(ask(bulkhead, DEFAULTS, 1, 0))).isEqualTo("east");
    maker.close();

    assertThat(where(pinned)).isEqualTo("west");
    assertThat(
            Fixtures.rejection(
                    bulkhead.acquire(following("resp_1"), DEFAULTS.withoutDeployment("west")))
                .reason())
        .isEqualTo(RejectReason.NO_DEPLOYMENT);
  }

  @Test
  void unknownStateIsLookedForInOrderAndRememberedWhereItIsFound() {
    LlmBulkhead bulkhead = of(Deployment.of(), Deployment.of());
    Permit missed = permit(ask(bulkhead, following("resp_2"), 1));
    assertThat(missed.deployment()).contains("east");
    missed.feedback(Feedback.unserved());
    missed.close();

    bulkhead.run(following("resp_2"), DEFAULTS.withoutDeployment("east"), _ -> "found");

    assertThat(where(ask(bulkhead, following("resp_2"), 1))).isEqualTo("west");
  }

  @Test
  void callsWithMoreChoiceDoNotStarveALargeOneWithLess() {
    LlmBulkhead bulkhead = of(perMinute(6_000), perMinute(6_000));
    for (int i = 0; i < 120; i++) {
      use(bulkhead, DEFAULTS, 100);
    }
    var large = ask(bulkhead, ACME.withDeployments(Set.of("east")), 3_000, 0);
    var small = Stream.generate(() -> ask(bulkhead, DEFAULTS, 100, 0)).limit(90).toList();

    time.advance(ofSeconds(31));

    assertThat(where(large)).isEqualTo("east");
    assertThat(small.stream().filter(CompletableFuture::isDone).count()).isBetween(30L, 32L);
  }

  @Test
  void aNestedCallDoesNotWaitForItsCallersSlotOfADeployment() {
    LlmBulkhead bulkhead = builder(9).deployment("east", ONE_SLOT).fairQueue(5).build();

    Optional<String> inner =
        query(() -> bulkhead.run(REQUEST, _ -> bulkhead.run(REQUEST, Call::deployment)));

    assertThat(inner).contains("east");
  }

  private static long left(LlmBulkhead bulkhead, String deployment) {
    return bulkhead
        .stats()
        .deployments()
        .get(deployment)
        .quota()
        .level(Meter.TOKENS)
        .orElseThrow()
        .available();
  }

  @Test
  void anAttemptStaysWithItsCallUnlessItIsFreeToMove() {
    LlmBulkhead bulkhead = of(perMinute(1_000), perMinute(1_000));
    Permit call = permit(ask(bulkhead, DEFAULTS, 100, 0));
    CallOptions free = DEFAULTS.within(call).withDeployments(Set.of("east", "west"));

    var first = ask(bulkhead, free, 100, 0);
    assertThat(where(first)).isEqualTo("east");
    assertThat(left(bulkhead, "east")).isEqualTo(900);
    assertThat(where(ask(bulkhead, DEFAULTS.within(call), 100, 0))).isEqualTo("east");
    assertThat(where(ask(bulkhead, free, 100, 0))).isEqualTo("west");

    assertThat(bulkhead.stats().deployments().get("east").inFlight()).isEqualTo(2);
    assertThat(bulkhead.stats().slotsInUse()).isOne();
  }

  @Test
  void anAttemptGoesNowhereThatItsCallMayNot() {
    LlmBulkhead bulkhead = of(Deployment.of(), Deployment.of());
    Permit call = permit(ask(bulkhead, DEFAULTS.withDeployments(Set.of("east")), 1, 0));

    Preview preview = bulkhead.wouldAdmit(REQUEST, DEFAULTS.within(call).withoutDeployment("east"));

    assertThat(preview.rejection().orElseThrow().reason()).isEqualTo(RejectReason.NO_DEPLOYMENT);
  }

  @Test
  void aFailoverKeepsItsTurnAndIsChargedWhereItWent() {
    LlmBulkhead bulkhead =
        builder(1)
            .deployment("east", perMinute(1_000))
            .deployment("west", perMinute(1_000))
            .tenantQuota(tokensPerDay(1_000))
            .fairQueue(5)
            .build();
    Permit failed = permit(ask(bulkhead, ACME, 100, 0));
    var behind = ask(bulkhead, DEFAULTS, 1, 0);
    failed.feedback(Feedback.down());

    Permit moved = permit(ask(bulkhead, ACME.within(failed).withoutDeployment("east"), 100, 0));
    failed.close();
    assertThat(behind).isNotDone();
    assertThat(bulkhead.stats().deployments().get("east").inFlight()).isZero();
    assertThat(List.of(left(bulkhead, "east"), left(bulkhead, "west")))
        .containsExactly(1_000L, 900L);
    moved.release(TokenUsage.of(80, 0));

    permit(behind).close();
    assertThat(balance(bulkhead, "acme").used()).isEqualTo("80");
    assertIdle(bulkhead);
  }

  @Test
  void observeModeNamesADeploymentEvenForACallThatNoneHasRoomFor() {
    LlmBulkhead bulkhead = builder(9).deployment("east", ONE_SLOT).mode(Mode.OBSERVE).build();
    permit(ask(bulkhead, DEFAULTS, 1, 0));

    Permit bypassed = permit(ask(bulkhead, DEFAULTS, 1, 0));

    assertThat(bypassed.bypassed()).isPresent();
    assertThat(bypassed.deployment()).contains("east");
    assertThat(where(ask(bulkhead, DEFAULTS.within(bypassed), 1, 0))).isEqualTo("east");
  }
}
