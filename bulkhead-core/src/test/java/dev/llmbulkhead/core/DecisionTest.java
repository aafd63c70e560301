package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.CONCURRENCY_LIMIT;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.PROMPT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.Snapshots;
import java.io.IOException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What run, acquire, wouldAdmit and estimate answer, and what their answers carry. */
class DecisionTest {
  private static final ClassLimits NONE = ClassLimits.none();

  private final SimulatedTime time = new SimulatedTime();

  @Test
  void runCallsBackOnTheCallersThreadWhileItHoldsCapacity() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).tokenBudget(1_000).build();

    Thread ranOn =
        bulkhead.run(
            REQUEST,
            _ -> {
              assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
              return Thread.currentThread();
            });

    assertThat(ranOn).isSameAs(Thread.currentThread());
    assertIdle(bulkhead);
  }

  @Test
  void whateverTheCallbackThrowsReachesTheCallerUnwrappedAndReleases() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).tokenBudget(1_000).build();

    for (Throwable thrown :
        List.of(new IOException(), new IllegalStateException(), new OutOfMemoryError())) {
      assertThatThrownBy(() -> bulkhead.run(REQUEST, _ -> raise(thrown))).isSameAs(thrown);
      assertIdle(bulkhead);
    }
  }

  private static Object raise(Throwable thrown) throws Exception {
    if (thrown instanceof Error error) {
      throw error;
    }
    throw (Exception) thrown;
  }

  @Test
  void aRefusedRunThrowsWithoutCallingBack() {
    LlmBulkhead bulkhead = Fixtures.builder(0, time).build();
    var calls = new AtomicInteger();

    assertThatThrownBy(() -> bulkhead.run(REQUEST, _ -> calls.incrementAndGet()))
        .isInstanceOfSatisfying(
            BulkheadRejectedException.class,
            e -> assertThat(e.reason()).isEqualTo(CONCURRENCY_LIMIT));
    assertThat(calls).hasValue(0);
  }

  @Test
  void wouldAdmitTellsAdmittedFromQueuedAndLeavesNoTrace() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).maxQueue(1).tokenBudget(1_000).build();
    var events = record(bulkhead, BulkheadEvent.class);

    assertThat(bulkhead.wouldAdmit(REQUEST).outcome()).isEqualTo(Preview.Outcome.ADMITTED);
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    assertThat(bulkhead.wouldAdmit(REQUEST).outcome()).isEqualTo(Preview.Outcome.QUEUED);
    assertThat(bulkhead.wouldAdmit(REQUEST, DEFAULTS.withTimeout(Duration.ZERO)).rejection())
        .map(Rejection::reason)
        .hasValue(TIMEOUT);
    var _ = keep(bulkhead.acquireAsync(REQUEST, DEFAULTS));
    BulkheadStats before = bulkhead.stats();
    Preview full = bulkhead.wouldAdmit(REQUEST);

    assertThat(full.outcome()).isEqualTo(Preview.Outcome.REJECTED);
    assertThat(bulkhead.stats()).isEqualTo(before);
    assertThat(events).hasSize(1);
    assertThat(full.rejection()).hasValue(rejection(bulkhead.acquire(REQUEST)));
  }

  @Test
  void theEstimatorRunsOnlyIfSomethingUsesItsFigures() {
    var estimates = new AtomicInteger();
    var builder = Fixtures.builder(2, time).estimator((_, _) -> 100L * estimates.incrementAndGet());
    LlmBulkhead plain = builder.build();
    LlmBulkhead budgeted = builder.tokenBudget(1_000).build();

    plain.run(REQUEST, call -> call.reportUsage(TokenUsage.of(1, 1)));
    budgeted.run(REQUEST, reserving(1, 1), Call::reservation);
    assertThat(estimates).hasValue(0);

    Reservation estimate = plain.estimate(REQUEST);
    assertThat(estimate).isEqualTo(Reservation.of(100, 50));
    assertThat(budgeted.run(REQUEST, DEFAULTS.withReservation(estimate), Call::reservation))
        .isEqualTo(estimate);
    List<Reservation> asked =
        plain.run(REQUEST, call -> List.of(call.reservation(), call.reservation()));
    assertThat(asked).containsOnly(Reservation.of(200, 50));
  }

  @Test
  void aFaultyEstimatorFailsTheCallAndChangesNothing() {
    var fault = new IllegalStateException();
    var builder = Fixtures.builder(1, time).tokenBudget(1_000).deduplicate();
    LlmBulkhead negative = builder.estimator((_, _) -> -1).build();
    LlmBulkhead throwing =
        builder
            .estimator(
                (_, _) -> {
                  throw fault;
                })
            .build();

    assertThatIllegalArgumentException().isThrownBy(() -> negative.run(REQUEST, _ -> 1));
    assertThatThrownBy(() -> throwing.run(REQUEST, _ -> 1)).isSameAs(fault);
    assertIdle(negative);
    assertIdle(throwing);
  }

  @Test
  void aCallWithinItsTokenFloorIsCheckedAgainstTheWholeBudget() {
    LlmBulkhead bulkhead =
        Fixtures.builder(9, time)
            .tokenBudget(1_000)
            .highPriorityReserve(600)
            .admissionClass("chat", NONE.withTokenFloor(500))
            .build();

    assertThat(rejection(bulkhead.acquire(REQUEST, reserving(501, 0))).constraint())
        .hasValue(Constraint.GLOBAL);
    Permit permit = keep(bulkhead.acquire(REQUEST, reserving(500, 0)).orElseThrow());
    assertThat(permit.borrowedTokens()).isZero();
  }

  @Test
  void closedComesBeforeEveryLimit() {
    LlmBulkhead bulkhead = Fixtures.builder(0, time).tokenBudget(1).build();
    bulkhead.close();

    Rejection refused = rejection(bulkhead.acquire(REQUEST));

    assertThat(refused.reason()).isEqualTo(SHUTDOWN);
    assertThat(refused.constraint()).isEmpty();
    assertThat(bulkhead.wouldAdmit(REQUEST).rejection()).hasValue(refused);
  }

  @Test
  void anAdmissionKeepsTheFactsOfItsGrant() {
    LlmBulkhead bulkhead =
        Fixtures.builder(2, time)
            .tokenBudget(1_000)
            .initialRevision(3)
            .admissionClass("chat", NONE.withTokenFloor(40))
            .build();
    Permit permit =
        bulkhead
            .acquire(REQUEST, DEFAULTS.withPriority(Priority.HIGH).withTenant(""))
            .orElseThrow();

    bulkhead.applyLimits(bulkhead.limits().nextRevision().withClass("chat", NONE.withSlotFloor(2)));
    permit.reportUsage(TokenUsage.of(500, 0));
    permit.release();

    assertThat(permit.revision()).isEqualTo(3);
    assertThat(permit.admissionClass()).hasValue("chat");
    assertThat(permit.tenant()).hasValue("");
    assertThat(permit.priority()).isEqualTo(Priority.HIGH);
    assertThat(permit.request()).isSameAs(REQUEST);
    assertThat(permit.reservation()).isEqualTo(Reservation.of(100, 50));
    assertThat(permit.borrowedSlot()).isTrue();
    assertThat(permit.borrowedTokens()).isEqualTo(110);
    assertThat(permit.bypassed()).isEmpty();
  }

  @Test
  void idsAreUuidsThatNeverRepeatOrChange() {
    var ids = new HashSet<String>();
    for (int i = 0; i < 200; i++) {
      Permit permit = Fixtures.builder(1, time).build().acquire(REQUEST).orElseThrow();
      assertThat(UUID.fromString(permit.id())).hasToString(permit.id());
      ids.add(permit.id());
    }
    assertThat(ids).hasSize(200);
  }

  @Test
  void aRejectionKeepsTheCapacityOfItsInstant() {
    ClassLimits chat = NONE.withSlotFloor(1).withTokenFloor(100).withTokenCeiling(200);
    LlmBulkhead bulkhead =
        Fixtures.builder(4, time)
            .name("openai-east")
            .maxQueue(2)
            .tokenBudget(1_000)
            .highPriorityReserve(300)
            .admissionClass("chat", chat)
            .build();
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());

    Rejection refused = rejection(bulkhead.acquire(REQUEST));
    holder.release();

    assertThat(refused.constraint()).hasValue(Constraint.ADMISSION_CLASS);
    assertThat(refused.capacity())
        .isEqualTo(
            new Snapshots.Capacity(
                1,
                4,
                0,
                2,
                Optional.of(new Snapshots.Tokens(1_000, 150, 700, 150)),
                Optional.of(new Snapshots.Remainder(3, 0, 600, 50)),
                Optional.of(new Snapshots.ClassUse("chat", chat, 1, 150))));
    assertThat(refused.neverFits()).isFalse();
    assertThat(new BulkheadRejectedException(refused).getMessage())
        .contains("openai-east", "budget_limit", "chat", "150 of 200")
        .doesNotContain(PROMPT, "never");
  }

  @Test
  void aRejectionSaysWhenRetryingCannotHelp() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).tokenBudget(2_000).build();
    LlmRequest uncapped = LlmRequest.builder().user(PROMPT).build();

    Rejection tooLarge = rejection(bulkhead.acquire(uncapped.toBuilder().maxTokens(2_048).build()));
    Rejection byDefault = rejection(bulkhead.acquire(uncapped));

    assertThat(tooLarge.fit()).isEqualTo(Rejection.Fit.NEVER);
    assertThat(tooLarge.message()).contains("never fit").doesNotContain("outputCap");
    assertThat(byDefault.fit()).isEqualTo(Rejection.Fit.NEVER_WITH_DEFAULT_OUTPUT_CAP);
    assertThat(byDefault.message()).contains("never fit", "outputCap", "maxTokens");
    assertThat(rejection(bulkhead.acquire(uncapped, reserving(2_001, 2_048))).fit())
        .isEqualTo(Rejection.Fit.NEVER);
  }

  @Test
  void aTenantCapSetLaterCountsTheCallsAlreadyRunning() {
    for (CallOptions options : List.of(DEFAULTS.withTenant("acme"), DEFAULTS)) {
      LlmBulkhead bulkhead = Fixtures.builder(9, time).admissionClass("chat", NONE).build();
      Permit running = keep(bulkhead.acquire(REQUEST, options).orElseThrow());

      bulkhead.applyLimits(
          bulkhead.limits().nextRevision().withClass("chat", NONE.withTenantSlots(1)));

      assertThat(rejection(bulkhead.acquire(REQUEST, options)).constraint())
          .hasValue(Constraint.TENANT);
      assertThat(keep(bulkhead.acquire(REQUEST, DEFAULTS.withTenant("other"))))
          .isInstanceOf(Permit.class);
      running.release();
      assertThat(keep(bulkhead.acquire(REQUEST, options))).isInstanceOf(Permit.class);
    }
  }
}
