package dev.llmbulkhead.core.ledger;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Capacity;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.core.route.Router;
import dev.llmbulkhead.core.route.Trip;
import dev.llmbulkhead.core.upstream.Charge;
import dev.llmbulkhead.core.upstream.Quotas;
import dev.llmbulkhead.core.upstream.StepClock;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The ledger's limits at their boundaries, and its books. */
class LedgerTest {
  private static final ClassLimits NONE = ClassLimits.none();
  private static final LlmRequest REQUEST = LlmRequest.builder().user("Hello").build();

  private final StepClock clock = new StepClock(new SimulatedTime());
  private final Quotas quotas = new Quotas(null, "test-model", clock, null);
  private final Router router = new Router("test-model", clock, null);
  private Ledger ledger;

  /**
   * Opens a ledger of 10 slots and 1,000 tokens, with these limits on class "a" and none on "b".
   */
  private void open(ClassLimits a, UnaryOperator<BulkheadBuilder> more) {
    BulkheadBuilder builder =
        LlmBulkhead.builder("test-model", 10)
            .tokenBudget(1_000)
            .admissionClass("a", a)
            .admissionClass("b", NONE);
    Limits limits = more.apply(builder).build().limits();
    ledger = new Ledger(limits, new Providers(quotas, router));
    ledger.apply(limits);
  }

  private void open(ClassLimits a) {
    open(a, builder -> builder);
  }

  private Claim claim(String inClass, long tokens, boolean high) {
    var claim = new Claim(ledger.accounts().get(inClass.equals("a") ? 0 : 1), high, "t", Kind.CALL);
    claim.reserve(Reservation.of(tokens, 0));
    return claim;
  }

  private Claim claim(String inClass, long tokens) {
    return claim(inClass, tokens, false);
  }

  private Claim admit(Claim claim) {
    assertThat(ledger.check(claim)).isNull();
    ledger.take(claim);
    claim.account().tally().admitted(claim);
    return claim;
  }

  @Test
  void aClassMayFillItsTokenCeilingExactly() {
    open(NONE.withTokenCeiling(300));
    assertThat(ledger.checkWhenIdle(claim("a", 300))).isNull();
    assertThat(ledger.checkWhenIdle(claim("a", 301))).isEqualTo(Obstacle.CLASS_TOKENS);
    admit(claim("a", 100));

    assertThat(ledger.check(claim("a", 200))).isNull();
    assertThat(ledger.check(claim("a", 201))).isEqualTo(Obstacle.CLASS_TOKENS);
  }

  @Test
  void aFloorReachesIntoTheReserveUpToTheWholeBudget() {
    open(NONE.withTokenFloor(300), builder -> builder.highPriorityReserve(200));
    Claim other = admit(claim("b", 700, true));
    assertThat(ledger.check(claim("a", 300))).isNull();

    ledger.resize(other, 701);

    assertThat(ledger.check(claim("a", 300))).isEqualTo(Obstacle.TOKENS);
  }

  @Test
  void withoutAFloorNotEvenAnEmptyCallStartsWhileTheReserveIsInUse() {
    open(NONE, builder -> builder.highPriorityReserve(200));
    admit(claim("b", 801, true));

    assertThat(ledger.check(claim("a", 0))).isEqualTo(Obstacle.TOKENS);
  }

  @Test
  void aFloorCanBeUsedWhileOthersHaveOverrunWhatLiesAboveIt() {
    open(NONE.withTokenFloor(300));
    ledger.resize(admit(claim("b", 700)), 800);

    assertThat(ledger.check(claim("a", 200))).isNull();
  }

  @Test
  void aCallThatFillsItsFloorFitsHoweverLargeTheReserve() {
    open(NONE.withTokenFloor(300), builder -> builder.highPriorityReserve(900));

    assertThat(ledger.checkWhenIdle(claim("a", 300))).isNull();
    assertThat(ledger.checkWhenIdle(claim("a", 301))).isEqualTo(Obstacle.TOKENS);
  }

  @Test
  void aClassThatIsPausedIsNotRefusedForOtherClassesFloors() {
    open(NONE.withSlotFloor(10));
    assertThat(ledger.checkWhenIdle(claim("b", 1))).isEqualTo(Obstacle.PROTECTED_SLOTS);

    ledger.apply(ledger.limits().withClass("b", NONE.withSlotCeiling(0)));

    assertThat(ledger.checkWhenIdle(claim("b", 1))).isNull();
  }

  @Test
  void aCallFitsAboveItsOwnFloorUpToTheBudgetOrTheCeiling() {
    open(NONE.withTokenFloor(300));
    assertThat(ledger.fitsAboveOwnFloor(claim("a", 700))).isTrue();
    assertThat(ledger.fitsAboveOwnFloor(claim("a", 701))).isFalse();

    open(NONE.withTokenFloor(300).withTokenCeiling(500));
    assertThat(ledger.fitsAboveOwnFloor(claim("a", 200))).isTrue();
    assertThat(ledger.fitsAboveOwnFloor(claim("a", 201))).isFalse();
  }

  @Test
  void onlyAFloorOrAReserveProtectsCapacity() {
    open(NONE.withSlotCeiling(5).withTenantTokens(100));
    assertThat(ledger.protectsCapacity()).isFalse();
    assertThat(ledger.accounts()).noneMatch(ClassAccount::hasTokenFloor);

    open(NONE.withSlotFloor(1));
    assertThat(ledger.protectsCapacity()).isTrue();
    open(NONE.withTokenFloor(1));
    assertThat(ledger.protectsCapacity()).isTrue();
    open(NONE, builder -> builder.highPriorityReserve(1));
    assertThat(ledger.protectsCapacity()).isTrue();
  }

  @Test
  void whatLiesAboveALoweredFloorCountsAsBorrowed() {
    open(NONE.withSlotFloor(3).withTokenFloor(300));
    IntStream.range(0, 3).forEach(_ -> admit(claim("a", 100)));

    ledger.apply(ledger.limits().withClass("a", NONE.withSlotFloor(1).withTokenFloor(50)));

    assertThat(ledger.remainder().orElseThrow())
        .returns(9, Capacity.Remainder::slots)
        .returns(2, Capacity.Remainder::slotsInUse)
        .returns(950L, Capacity.Remainder::tokens)
        .returns(250L, Capacity.Remainder::tokensHeld);
  }

  @Test
  void theTotalsCountWhatWasReservedBorrowedOverrunAndRefunded() {
    open(NONE.withSlotFloor(2).withTokenFloor(300));
    Claim within = admit(claim("a", 200));
    Claim borrowsTokens = admit(claim("a", 150));
    Claim borrowsSlot = admit(claim("b", 0));

    ledger.resize(within, 230);
    ledger.resize(borrowsTokens, 80);

    assertThat(Stream.of(within, borrowsTokens, borrowsSlot).map(Claim::borrowedSlot))
        .containsExactly(false, false, true);
    assertThat(ledger.tally().snapshot())
        .returns(350L, Counters::reservedTokens)
        .returns(2L, Counters::borrowedAdmissions)
        .returns(50L, Counters::borrowedTokens)
        .returns(30L, Counters::overrunTokens)
        .returns(70L, Counters::refundedTokens);
  }

  @Test
  void aTenantIsFollowedUntilItsLastCallEnds() {
    open(NONE.withTenantTokens(300));
    Claim first = admit(claim("a", 100));
    Claim second = admit(claim("a", 200));
    TenantAccount account = first.tenantAccount;

    ledger.release(first);
    assertThat(ledger.check(claim("a", 101))).isEqualTo(Obstacle.TENANT_TOKENS);
    ledger.release(second);

    assertThat(admit(claim("a", 300)).tenantAccount).isNotSameAs(account);
  }

  @Test
  void anAttemptGoesToTheUpstreamThatItsCallNamed() {
    open(NONE);
    Claim call = claim("a", 1);
    call.sendTo(quotas.upstream("named"));
    Claim attempt = claim("a", 1);

    attempt.attempt(call, true);

    assertThat(quotas.upstreamOf(attempt).key()).isEqualTo("named");
  }

  private Claim routed() {
    Claim claim = claim("a", 100);
    claim.trip = new Trip(REQUEST, CallOptions.defaults());
    router.plan(claim, claim.trip);
    return claim;
  }

  private void openWithDeployment() {
    open(NONE, b -> b.deployment("east", Deployment.of(Quota.settled().tokensPerMinute(500))));
  }

  private void assertEastHolds(int calls, long tokens) {
    var east = router.stats().get("east");
    assertThat(east.inFlight()).isEqualTo(calls);
    assertThat(east.quota().levels().getFirst().available()).isEqualTo(500 - tokens);
  }

  @Test
  void aGrantThatIsUndoneLeavesItsDeployment() {
    openWithDeployment();
    Claim call = admit(routed());
    assertEastHolds(1, 100);

    ledger.undo(call);

    assertEastHolds(0, 0);
  }

  @Test
  void aFirstAttemptTakesOverItsCallsChargeAndPlaceAndGivesThemBackIfItIsUndone() {
    openWithDeployment();
    Claim call = admit(routed());
    Charge charge = call.charge();
    Claim attempt = routed();
    attempt.attempt(call, true);

    ledger.take(attempt);
    assertThat(Stream.of(call, attempt).map(Claim::charge)).containsExactly(null, charge);
    assertThat(Stream.of(call.trip, attempt.trip).map(Trip::isStaying))
        .containsExactly(false, true);
    ledger.undo(attempt);

    assertThat(Stream.of(call, attempt).map(Claim::charge)).containsExactly(charge, null);
    assertThat(call.trip.isStaying()).isTrue();
    assertEastHolds(1, 100);
  }
}
