package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.start;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedTerms;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

/** Each deployment has a gate of its own in the store, which follows the bulkhead's limits. */
class DeploymentGatesTest {
  private static final Deployment TWO_SLOTS = Deployment.of().withMaxConcurrent(2);
  private static final Deployment FIVE_SLOTS = Deployment.of().withMaxConcurrent(5);

  private final SimulatedTime time = new SimulatedTime();
  private final Map<String, MemoryGate> gates = new HashMap<>();
  private Runnable whileOpening = () -> {};
  private final LlmBulkhead bulkhead =
      builder()
          .shareLimits(
              (name, terms, listener) -> {
                whileOpening.run();
                var gate = new MemoryGate(Runnable::run);
                gates.put(name, gate);
                return gate.open(name, terms, listener);
              })
          .build();
  private final MemoryGate own = gates.get("chat");
  private final MemoryGate east = gates.get("chat/east");

  private BulkheadBuilder builder() {
    return Fixtures.builder(10, time).name("chat").deployment("east", TWO_SLOTS);
  }

  private void change(UnaryOperator<Limits> edit) {
    assertThat(bulkhead.applyLimits(edit.apply(bulkhead.limits().nextRevision()))).isTrue();
  }

  @Test
  void aChangeHasReachedTheGatesWhenItReturns() {
    change(limits -> limits.withDeployment("east", FIVE_SLOTS).withDeployment("west", TWO_SLOTS));

    assertThat(east.limits()).returns(5, Limits::maxConcurrent).returns(1L, Limits::revision);
    assertThat(gates.get("chat/west").limits().maxConcurrent()).isEqualTo(2);
  }

  @Test
  void anotherReplicasChangeIsFollowedOnAnyThread() {
    Limits theirs = bulkhead.limits().nextRevision().withDeployment("west", FIVE_SLOTS);

    own.listener().limitsChanged(theirs);
    start(
            () -> {
              time.runDue();
              return null;
            })
        .result();

    assertThat(bulkhead.limits()).isEqualTo(theirs);
    assertThat(gates.get("chat/west").limits().maxConcurrent()).isEqualTo(5);
  }

  @Test
  void aStoreWithNoDeploymentsLeavesThisReplicaItsOwn() {
    own.listener().limitsChanged(Limits.of(3).withRevision(1));

    assertThat(bulkhead.limits().maxConcurrent()).isEqualTo(3);
    assertThat(bulkhead.limits().deployments()).containsOnlyKeys("east");
  }

  @Test
  void aGateWhoseRevisionIsAheadIsChangedAtItsNext() {
    east.proposeLater(east.listener().termsOf(Limits.of(9).withRevision(7)));

    change(limits -> limits.withDeployment("east", FIVE_SLOTS));

    assertThat(east.limits()).returns(5, Limits::maxConcurrent).returns(8L, Limits::revision);
  }

  @Test
  void aGateThatCannotBeReachedIsOfferedTheChangeLater() {
    east.unreachable = true;

    change(limits -> limits.withDeployment("east", FIVE_SLOTS));

    assertThat(east.limits().maxConcurrent()).isEqualTo(5);
  }

  @Test
  void aGateClosesWithItsDeploymentOrItsBulkhead() {
    change(limits -> limits.withDeployment("west", TWO_SLOTS).withoutDeployment("east"));
    assertThat(east.isClosed()).isTrue();
    assertThat(gates.get("chat/west").isClosed()).isFalse();

    bulkhead.close();

    assertThat(gates.values()).allMatch(MemoryGate::isClosed);
  }

  @Test
  void aGateThatOpensWhileTheBulkheadClosesIsClosedToo() {
    whileOpening = bulkhead::close;

    change(limits -> limits.withDeployment("west", TWO_SLOTS));

    assertThat(gates.get("chat/west").isClosed()).isTrue();
  }

  @Test
  void aPauseAtAGateHoldsItsDeployment() {
    try (Permit throttled = bulkhead.acquire(REQUEST).orElseThrow()) {
      throttled.feedback(Feedback.throttled(ofSeconds(1)));
    }
    time.advance(ofMinutes(10));
    bulkhead.acquire(REQUEST).orElseThrow().release();

    east.listener().paused(east.pausedUpstream, ofSeconds(20));

    assertThat(rejection(bulkhead.acquire(REQUEST)).retryAfter()).contains(ofSeconds(20));
  }

  @Test
  void aCallStartsOnlyWhenBothGatesHaveAgreed() {
    var ofBulkhead = new ManualGate();
    var ofEast = new ManualGate();
    LlmBulkhead manual =
        builder().shareLimits((name, _, _) -> name.equals("chat") ? ofBulkhead : ofEast).build();
    CompletableFuture<Admission> call = keep(manual.acquireAsync(REQUEST));

    ofBulkhead.grant();
    time.runDue();
    assertThat(call).isNotDone();
    ofEast.grant();
    time.runDue();

    assertThat(call.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void aGateThatThrowsIsLoggedAndCountsAsAnOutage() {
    // Replies are handed to this executor from within admit.
    var broken =
        new MemoryGate(
            _ -> {
              throw new IllegalStateException();
            });
    LlmBulkhead failing = Fixtures.builder(1, time).name("failing").shareLimits(broken).build();
    List<String> warnings = new ArrayList<>();
    var log = Logger.getLogger("dev.llmbulkhead");
    log.setFilter(entry -> !warnings.add(entry.getMessage()));
    CompletableFuture<Admission> call;
    try {
      call = failing.acquireAsync(REQUEST);
      time.runDue();
    } finally {
      log.setFilter(null);
    }

    assertThat(rejection(call.resultNow()).constraint()).contains(Constraint.SHARED_OUTAGE);
    assertThat(warnings)
        .contains("The gate of the shared limits threw java.lang.IllegalStateException");
  }

  @Test
  void aRateOfZeroIsNoWindowToTheStore() {
    Limits paused = Limits.of(1).withQuota(Quota.azure().tokensPerMinute(0));

    assertThat(east.listener().termsOf(paused).allowances())
        .singleElement()
        .returns(false, SharedTerms.Allowance::windowed);
  }
}
