package dev.llmbulkhead.core.queue;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.core.queue.Room.Call;
import dev.llmbulkhead.limits.ClassLimits;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The service that tenants and classes start from, and how long it is remembered. */
class ServiceTest {
  private static final ClassLimits NONE = ClassLimits.none();

  private final Room rig = Room.fair(b -> b.admissionClass("x", NONE).admissionClass("y", NONE));

  /** Queues a call of 100 tokens for each letter, which is its tenant. */
  private void queue(String tenants) {
    tenants.chars().forEach(tenant -> rig.call(Character.toString(tenant), 100).queued());
  }

  @Test
  void aTenantKeepsItsLeadWhileOthersWaitAndANewcomerStartsFromTheirShareOfIt() {
    Call large = rig.call("L", 300).started();
    queue("abababab");
    large.end();

    queue("Lnn");

    // L stands at 300, and n at 300 shared between a and b.
    assertThat(rig.serve(11)).isEqualTo("ababnabnabL");
  }

  @Test
  void onlyTheLeadOverTheClockIsShared() {
    Call large = rig.call("L", 300).started();
    queue("aaaaaa");
    rig.serve(3);
    large.end();

    queue("n");

    // The clock had come to 200, and the lead of 100 takes it to 300, where a stands.
    assertThat(rig.serve(4)).isEqualTo("anaa");
  }

  @Test
  void aTenantThatBeginsToWaitIsCaughtUpButOneThatWasWaitingIsNot() {
    Call large = rig.call("L", 300).started();
    queue("a");
    large.end();

    queue("naa");

    assertThat(rig.serve(4)).isEqualTo("aaan");
  }

  @Test
  void aClassIsCaughtUpWhenItBeginsToRunOrWaitAgain() {
    IntStream.range(0, 10).forEach(_ -> rig.call(0, "x", 100).started().end());
    rig.call(1, "y", 300).started().end();

    rig.call(1, "y", 100).queued();
    queue("xxx");

    // x stands at 1,000, and y at 300 past the 900 where x's last call began.
    assertThat(rig.serve(4)).isEqualTo("xxyx");
  }

  @Test
  void aTenantIsForgottenWhenItsLastCallEndsOrLeavesAndNobodyWaits() {
    Call ran = rig.call("ran", 100).started();
    Call left = rig.call("left", 100).queued();
    Tier tier = ran.flow.tier;

    rig.room.remove(left.waiter);
    assertThat(tier.find("left")).isNull();
    ran.end();
    assertThat(tier.find("ran")).isNull();
  }

  @Test
  void aLeadIsForgottenWhenTheClockReachesIt() {
    Call large = rig.call("L", 200).started();
    Tier tier = large.flow.tier;
    queue("abababab");
    large.end();

    rig.serve(4);
    assertThat(tier.find("L")).isNotNull();
    rig.serve(1);
    assertThat(tier.find("L")).as("once a call has started at 200").isNull();
  }

  @Test
  void aLeadIsForgottenWhenTheLastWaiterLeaves() {
    Call large = rig.call("L", 200).started();
    Tier tier = large.flow.tier;
    List<Call> waiters = List.of(rig.call("a", 1).queued(), rig.call("b", 1).queued());
    large.end();

    waiters.forEach(call -> rig.room.remove(call.waiter));

    assertThat(tier.find("L")).isNull();
  }

  @Test
  void aLeaderThatComesBackIsNotForgottenWhileItWaits() {
    Call large = rig.call("L", 200).started();
    queue("ababab");
    large.end();
    queue("L");

    assertThat(rig.serve(6)).doesNotContain("L");

    assertThat(rig.room.placesOf(rig.call("L", 1))).isEqualTo(1);
  }
}
