package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;

/** What a bulkhead tells other replicas through the store, and takes in from them. */
class OtherReplicasTest {
  private static final CallOptions UPSTREAM = DEFAULTS.withUpstream("host and secret");

  private final SimulatedTime time = new SimulatedTime();
  private final MemoryGate gate = new MemoryGate(Runnable::run);
  private final LlmBulkhead bulkhead =
      Fixtures.builder(10, time)
          .name("shared")
          .tokenBudget(1_000)
          .admissionClass("chat", ClassLimits.none())
          .quota(Quota.openAi().requestsPerMinute(600))
          .shareLimits(gate)
          .build();

  private Admission call(CallOptions options, Feedback... feedback) {
    Admission admission = bulkhead.acquire(REQUEST, options);
    if (admission instanceof Permit permit) {
      List.of(feedback).forEach(permit::feedback);
      permit.release();
    }
    return admission;
  }

  @Test
  void aStatedWaitIsToldAtOnceUnderADigestAndSoIsItsEnd() {
    try (Permit throttled = bulkhead.acquire(REQUEST, UPSTREAM).orElseThrow()) {
      throttled.feedback(Feedback.throttled());
      assertThat(gate.pause).isNull();
      throttled.feedback(Feedback.throttled(Duration.ofSeconds(20)));
      assertThat(gate.pause).hasSeconds(20);
      assertThat(gate.pausedUpstream).matches("[0-9a-f]{32}");
    }
    time.advance(SECOND);

    call(UPSTREAM).orElseThrow();

    assertThat(gate.pause).isZero();
  }

  @Test
  void anotherReplicasPauseHoldsItsUpstreamUntilItEndsOrTheQuotaIsReset() {
    call(UPSTREAM, Feedback.throttled(SECOND));
    gate.listener().quotaReset();
    call(UPSTREAM).orElseThrow();
    assertThat(gate.spent().requests()).as("a reset that was told back").isEqualTo(2);

    gate.listener().paused(gate.pausedUpstream, Duration.ofSeconds(20));
    assertThat(rejection(call(UPSTREAM)).retryAfter()).contains(Duration.ofSeconds(20));
    call(DEFAULTS.withUpstream("other")).orElseThrow();

    gate.listener().paused(gate.pausedUpstream, Duration.ZERO);
    call(UPSTREAM).orElseThrow();
  }

  @Test
  void theStoresLimitsAreAdoptedUnlessTheyAreOlder() {
    Limits newer =
        bulkhead
            .limits()
            .withRevision(5)
            .withMaxConcurrent(3)
            .withTokenBudget(70)
            .withClass("chat", ClassLimits.none().withWeight(2))
            .withQuota(Quota.openAi().requestsPerMinute(6));
    gate.listener().limitsChanged(newer);
    gate.listener().limitsChanged(newer.withRevision(4).withMaxConcurrent(9));

    assertThat(bulkhead.limits()).isEqualTo(newer);
  }

  @Test
  void limitsThatDifferAtOneRevisionOrInTheirFeaturesAreAdoptedAsFarAsCanBeWithAWarning() {
    Limits own = bulkhead.limits();
    List<String> warnings = new ArrayList<>();
    var log = Logger.getLogger("dev.llmbulkhead");
    log.setFilter(entry -> !warnings.add(entry.getMessage()));
    try {
      gate.listener().limitsChanged(own.withMaxConcurrent(4));
      gate.listener().limitsChanged(own.withRevision(1));
      gate.listener().limitsChanged(Limits.of(2).withRevision(2));
    } finally {
      log.setFilter(null);
    }

    assertThat(bulkhead.limits()).isEqualTo(own.withRevision(2).withMaxConcurrent(2));
    assertThat(warnings).hasSize(2);
    assertThat(warnings.getFirst()).contains("at the same revision");
    assertThat(warnings.getLast()).contains("other features or classes");
  }

  @Test
  void aProposalLosesToANewerOneInTheStore() {
    Limits own = bulkhead.limits().nextRevision();
    Limits theirs = own.nextRevision().withMaxConcurrent(3);
    gate.proposeLater(gate.listener().termsOf(theirs));

    assertThat(bulkhead.applyLimits(own)).isFalse();
    assertThat(bulkhead.limits()).isEqualTo(theirs);
    assertThat(bulkhead.applyLimits(theirs.nextRevision())).isTrue();
  }

  @Test
  void inAnOutageNewLimitsHoldHereAtOnceAndAreOfferedLater() {
    gate.unreachable = true;
    Limits next = bulkhead.limits().nextRevision().withMaxConcurrent(3);

    assertThatIllegalStateException()
        .isThrownBy(() -> bulkhead.setBudget(5))
        .withMessageContaining("cannot be reached");
    assertThat(bulkhead.applyLimits(next)).isTrue();
    assertThat(List.of(bulkhead.limits(), gate.limits())).containsOnly(next);
  }

  @Test
  void anOutageIsAnnounced() {
    var changes = record(bulkhead, BulkheadEvent.SharedStateChanged.class);
    gate.listener().stateChanged(SharedState.CONNECTED, SharedState.DISCONNECTED);
    time.runDue();

    assertThat(changes).hasSize(1);
  }

  @Test
  void theCheckByTheSecondIsOnlyAdviceToTheStore() {
    assertThat(gate.listener().termsOf(bulkhead.limits()).allowances())
        .map(allowance -> allowance.capacity() + " " + allowance.advisory())
        .containsExactly("600 false", "9 true");
  }
}
