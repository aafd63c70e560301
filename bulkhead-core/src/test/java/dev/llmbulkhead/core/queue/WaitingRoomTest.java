package dev.llmbulkhead.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.ledger.Obstacle;
import dev.llmbulkhead.core.queue.Room.Call;
import dev.llmbulkhead.core.upstream.learn.Leeway;
import dev.llmbulkhead.limits.ClassLimits;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Who holds up whom, and who gives way in a full queue. */
class WaitingRoomTest {
  private static final ClassLimits NONE = ClassLimits.none();

  private final Room rig = Room.fair(b -> b.tokenBudget(1_000));

  private static Call last(int calls, Supplier<Call> call) {
    return Stream.generate(call).limit(calls).toList().getLast();
  }

  @Test
  void aClearedRoomHasNobodyInItsDefaultQueue() {
    var plain = new Room(false, b -> b);
    plain.call("a", 1).queued();
    assertThat(plain.room.hasArrivals()).isTrue();

    plain.room.clear();

    assertThat(plain.room.hasArrivals()).isFalse();
    assertThat(plain.next()).isNull();
  }

  @Test
  void aGrantThatIsUndoneLetsItsTenantsNextCallGo() {
    Room capped = Room.fair(b -> b.admissionClass("c", NONE.withTenantSlots(1)));
    Call granted = capped.call("a", 1).started();
    Call waiter = capped.call("a", 1).queued();
    assertThat(capped.next()).isNull();

    capped.room.undo(granted);

    assertThat(capped.next()).isSameAs(waiter);
  }

  @Test
  void aCallThatFitsIsHeldByTheLackOfItsTenantsEarlierCall() {
    Room capped =
        Room.fair(b -> b.tokenBudget(1_000).admissionClass("c", NONE.withTenantTokens(500)));
    capped.call("a", 300).started();
    Call large = capped.call("a", 300).queued();
    Call small = capped.call("a", 100).queued();

    assertThat(capped.room.firstHeld(small.waiter)).isSameAs(large);
  }

  @Test
  void aCallThatNeedsNoTokensPassesOneThatItsClassesCeilingHolds() {
    Room floored =
        Room.fair(
            b ->
                b.tokenBudget(1_000)
                    .admissionClass("c", NONE.withTokenFloor(200).withTokenCeiling(600)));
    floored.call("a", 300).started();
    floored.call("b", 400).queued();
    Call empty = floored.call("c", 0).queued();

    assertThat(floored.next()).isSameAs(empty);
  }

  @Test
  void everyWaitingAttemptGetsItsTurn() {
    Call running = rig.call("a", 1).to("u").started();
    rig.call("1", 1).attemptOf(running).queued();
    rig.call("2", 1).attemptOf(running).queued();

    assertThat(rig.serve(2)).isEqualTo("12");
  }

  @Test
  void aNewcomerIsToldWhatTheCallAheadOfItLacksEvenIfThatWasSetAside() {
    rig.call("a", 500).started();
    rig.pause("u");
    rig.call("b", 600).to("u").queued();
    rig.call("c", 1).to("other").queued();
    assertThat(rig.serve(1)).isEqualTo("c");
    rig.resume("u");

    assertThat(rig.room.check(rig.call("b", 1).to("u"))).isEqualTo(Obstacle.TOKENS);
  }

  @Test
  void callsAreNoLongerSetAsideOnceTheirUpstreamsBacklogHasDrained() {
    Call running = rig.call("r", 1).to("u").started();
    rig.pause("u");
    Call aside = rig.call("a", 1).to("u").queued();
    Call common = rig.call("b", 1).to("other").queued();
    assertThat(rig.next()).isSameAs(common);
    rig.call("r", 1).attemptOf(running).queued();

    rig.room.remove(aside.waiter);

    assertThat(rig.room.placesOf(rig.call("b", 1).to("u"))).as("in the common queue").isEqualTo(1);
  }

  @Test
  void aPausedUpstreamsWaitersGiveWayToTheFirstCallForAnotherThoughThatLacksTokens() {
    rig.call("a", 1_000).started();
    rig.pause("u");
    Call newest = last(2, () -> rig.call("a", 1).to("u").queued());
    Call newcomer = rig.call("a", 1).to("other");

    assertThat(rig.room.check(newcomer)).isEqualTo(Obstacle.TOKENS);
    assertThat(rig.displacedBy(newcomer)).isSameAs(newest);
  }

  @Test
  void anUpstreamGivesWayOnlyIfItIsLeftWithNoFewerPlacesThanTheNewcomers() {
    rig.pause("u");
    last(2, () -> rig.call("a", 1).to("u").queued());
    Call other = rig.call("a", 1).to("other").queued();
    assertThat(rig.next()).isSameAs(other);
    assertThat(rig.displacedBy(rig.call("a", 1).to("other"))).as("two against one").isNull();

    rig.room.remove(other.waiter);

    assertThat(rig.displacedBy(rig.call("a", 1).to("other"))).as("two against none").isNotNull();
  }

  @Test
  void aClassGivesWayOnlyIfItIsLeftWithNoFewerPlacesThanTheNewcomers() {
    Room classes = Room.fair(b -> b.admissionClass("x", NONE).admissionClass("y", NONE));
    last(2, () -> classes.call(0, "a", 1).queued());
    classes.call(1, "a", 1).queued();
    assertThat(classes.displacedBy(classes.call(1, "a", 1))).isNull();

    Call third = classes.call(0, "a", 1).queued();

    assertThat(classes.displacedBy(classes.call(1, "a", 1))).isSameAs(third);
  }

  @Test
  void aCallKeepsItsLesserLeewayOnlyIfThatLetsItStart() {
    last(32, () -> rig.call("a", 1).started());
    Call guessed = rig.call("a", 1);
    Call tooLarge = rig.call("a", 1_000);

    assertThat(rig.room.isHeldByGuess(guessed, Leeway.OUT_OF_TIME)).isTrue();
    assertThat(rig.room.isHeldByGuess(tooLarge, Leeway.OUT_OF_TIME)).isFalse();

    assertThat(guessed.leeway()).isEqualTo(Leeway.OUT_OF_TIME);
    assertThat(tooLarge.leeway()).isEqualTo(Leeway.WAITS);
  }
}
