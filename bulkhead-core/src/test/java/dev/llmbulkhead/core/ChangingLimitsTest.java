package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.CONCURRENCY_LIMIT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Allowances;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** applyLimits and setBudget. */
class ChangingLimitsTest {
  private static final ClassLimits CHAT = ClassLimits.none().withSlotFloor(1).withTokenFloor(200);

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(2, time).maxQueue(3).tokenBudget(1_000).admissionClass("chat", CHAT).build();
  private final Limits first = bulkhead.limits();
  private final List<BulkheadEvent.Reconfigured> changes =
      record(bulkhead, BulkheadEvent.Reconfigured.class);

  @Test
  void onlyAHigherRevisionReplacesTheLimits() {
    Limits fifth = first.withRevision(5).withMaxConcurrent(7);

    assertThat(bulkhead.applyLimits(fifth)).isTrue();
    assertThat(bulkhead.applyLimits(first.withRevision(5))).isFalse();
    assertThat(bulkhead.applyLimits(first.withRevision(4))).isFalse();

    assertThat(bulkhead.limits()).isEqualTo(fifth);
    assertThat(changes).containsExactly(new EventRecords.Reconfigured(first, fifth));
  }

  @Test
  void anInvalidSnapshotThrowsAndChangesNothing() {
    Limits next = first.nextRevision().withMaxQueue(9);
    for (Limits invalid :
        List.of(
            next.withTokenBudget(199),
            next.withClass("chat", CHAT.withSlotFloor(3)),
            next.withClass("bulk", ClassLimits.none()),
            next.withQuota(Quota.settled().requestsPerMinute(1)),
            new Snapshots.Limits(
                1,
                2,
                3,
                next.tokenBudget(),
                0,
                Map.of(),
                Optional.empty(),
                Allowances.none(),
                Map.of()),
            new Snapshots.Limits(
                1,
                2,
                3,
                OptionalLong.empty(),
                0,
                next.classes(),
                Optional.empty(),
                Allowances.none(),
                Map.of()))) {
      assertThatIllegalArgumentException().isThrownBy(() -> bulkhead.applyLimits(invalid));
    }
    assertThatIllegalArgumentException().isThrownBy(() -> bulkhead.setBudget(199));

    assertThat(bulkhead.limits()).isEqualTo(first);
    assertThat(changes).isEmpty();
  }

  @Test
  void theKillSwitchWorksWhateverTheFloors() {
    bulkhead.applyLimits(first.nextRevision().withMaxConcurrent(0));
    assertThat(rejection(bulkhead.acquire(REQUEST)).reason()).isEqualTo(CONCURRENCY_LIMIT);

    bulkhead.applyLimits(first.withRevision(2).withTokenBudget(0));
    assertThat(rejection(bulkhead.acquire(REQUEST)).reason()).isEqualTo(BUDGET_LIMIT);
  }

  @Test
  void atRunTimeTheReserveMayExceedTheBudget() {
    bulkhead.applyLimits(first.nextRevision().withHighPriorityReserve(5_000));

    CallOptions beyondTheFloor = reserving(300, 0);
    assertThat(rejection(bulkhead.acquire(REQUEST, beyondTheFloor)).capacity().tokens())
        .hasValue(new Snapshots.Tokens(1_000, 0, 0, 300));
    assertThat(keep(bulkhead.acquire(REQUEST, beyondTheFloor.withPriority(Priority.HIGH))))
        .isInstanceOf(Permit.class);
  }

  @Test
  void smallerLimitsRevokeNothingAndNewRoomGoesToWaitersAtOnce() {
    LlmBulkhead plain = Fixtures.builder(1, time).maxQueue(2).build();
    Permit running = keep(plain.acquire(REQUEST).orElseThrow());
    var one = blocked(() -> plain.acquire(REQUEST));
    var two = blocked(() -> plain.acquire(REQUEST));

    plain.applyLimits(plain.limits().nextRevision().withMaxConcurrent(0).withMaxQueue(0));
    assertThat(plain.stats().inFlight()).isEqualTo(1);
    running.release();
    assertThat(plain.stats().pending()).isEqualTo(2);
    plain.applyLimits(plain.limits().nextRevision().withMaxConcurrent(2));

    assertThat(plain.stats().slotsInUse()).isEqualTo(2);
    assertThat(one.result().orElseThrow().revision()).isEqualTo(2);
    assertThat(two.result().orElseThrow().revision()).isEqualTo(2);
  }

  @Test
  void setBudgetChangesOnlyTheBudgetAndNeedsOne() {
    assertThat(bulkhead.setBudget(300)).isEqualTo(first.nextRevision().withTokenBudget(300));
    assertThatIllegalStateException()
        .isThrownBy(() -> Fixtures.builder(1, time).build().setBudget(1));
  }

  @Test
  void changesFromManyThreadsEachGetARevisionAndAreHeardInOrder() {
    List<Caller<Limits>> callers =
        IntStream.range(0, 200).mapToObj(i -> start(() -> bulkhead.setBudget(1_000 + i))).toList();
    List<Long> revisions = LongStream.rangeClosed(1, 200).boxed().toList();

    assertThat(callers.stream().map(caller -> caller.result().revision()).sorted().toList())
        .isEqualTo(revisions);
    assertThat(changes).extracting(change -> change.current().revision()).isEqualTo(revisions);
  }
}
