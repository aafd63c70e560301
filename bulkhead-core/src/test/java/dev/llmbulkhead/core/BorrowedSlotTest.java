package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.AbandonCause;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

/** Giving a borrowed slot back early, by hand and at a deadline. */
class BorrowedSlotTest {
  private static final CallOptions BORROWER = DEFAULTS.withBorrowDeadline(SECOND);
  private static final CallOptions OWNER = BORROWER.withClass("chat");
  private static final ScopedValue<String> SCOPED = ScopedValue.newInstance();
  private static final ThreadLocal<String> LOCAL = new ThreadLocal<>();

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(2, time)
          .tokenBudget(1_000)
          .admissionClass("bulk", ClassLimits.none())
          .admissionClass("chat", ClassLimits.none().withSlotFloor(1))
          .build();
  private final List<BulkheadEvent.SlotAbandoned> abandoned =
      record(bulkhead, BulkheadEvent.SlotAbandoned.class);
  private final CompletableFuture<Call> running = new CompletableFuture<>();
  private final CompletableFuture<String> reply = new CompletableFuture<>();

  /** Starts a run whose callback does {@code work}, and returns once that has begun. */
  private <T> Caller<T> run(CallOptions options, Callable<T> work) {
    var caller =
        start(
            () ->
                bulkhead.run(
                    REQUEST,
                    options,
                    call -> {
                      running.complete(call);
                      return work.call();
                    }));
    await(running::isDone);
    return caller;
  }

  @Test
  void abandonGivesBackOnlyABorrowedSlotOnceAndKeepsTheTokens() throws InterruptedException {
    Permit owner = keep(bulkhead.acquire(REQUEST, OWNER).orElseThrow());
    Permit borrower = keep(bulkhead.acquire(REQUEST).orElseThrow());

    assertThat(owner.abandonBorrowedConcurrency()).isFalse();
    owner.release();
    assertThat(borrower.abandonBorrowedConcurrency()).isTrue();
    assertThat(borrower.abandonBorrowedConcurrency()).isFalse();

    assertThat(bulkhead.stats().slotsInUse()).isZero();
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    assertThat(bulkhead.drain(Duration.ZERO)).isEqualTo(new DrainResult(false, 1, 0));
    assertThat(abandoned)
        .containsExactly(new EventRecords.SlotAbandoned(borrower, AbandonCause.MANUAL));
    borrower.release();
    assertIdle(bulkhead);
  }

  @Test
  void atTheDeadlineTheCallbackIsInterruptedAndTheCallerIsTold() {
    var caller = run(BORROWER, reply::get);

    time.advance(SECOND.minusNanos(1));
    assertThat(bulkhead.stats().slotsInUse()).isEqualTo(1);
    time.advance(Duration.ofNanos(1));

    var late = (BorrowDeadlineException) caller.failure();
    assertThat(late.deadline()).isEqualTo(SECOND);
    assertThat(late.admissionId()).isEqualTo(running.join().id());
    assertThat(late.admissionClass()).isEqualTo("bulk");
    assertThat(late.borrowedTokens()).isEqualTo(150);
    assertThat(late).hasCauseInstanceOf(InterruptedException.class);
    assertThat(caller.endedInterrupted()).isFalse();
    assertThat(abandoned)
        .extracting(BulkheadEvent.SlotAbandoned::cause)
        .containsExactly(AbandonCause.DEADLINE);
    assertIdle(bulkhead);
  }

  @Test
  void theSlotIsBackOnTimeButTheCallerWaitsForACallbackThatIgnoresTheInterrupt() {
    var caller = run(BORROWER, reply::join);

    time.advance(SECOND);

    assertThat(bulkhead.stats().slotsInUse()).isZero();
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    caller.awaitBlocked();
    reply.complete("too late");
    assertThat(caller.failure()).isInstanceOf(BorrowDeadlineException.class);
    assertIdle(bulkhead);
  }

  @Test
  void theDeadlineDoesNotApplyWithinTheFloor() {
    var caller = run(OWNER, reply::get);

    time.advance(Duration.ofHours(1));
    reply.complete("done");

    assertThat(caller.result()).isEqualTo("done");
    assertThat(abandoned).isEmpty();
  }

  @Test
  void afterAManualAbandonTheDeadlineDoesNotFire() {
    var caller = run(BORROWER, reply::get);

    running.join().abandonBorrowedConcurrency();
    time.advance(SECOND);
    reply.complete("done");

    assertThat(caller.result()).isEqualTo("done");
    assertThat(bulkhead.stats().counters().abandonedByCause())
        .isEqualTo(Map.of(AbandonCause.MANUAL, 1L, AbandonCause.DEADLINE, 0L));
  }

  @Test
  void borrowedOrNotTheCallbackSeesScopedValuesAndNoThreadLocals() {
    for (CallOptions options : List.of(BORROWER, OWNER)) {
      var caller =
          start(
              () -> {
                LOCAL.set("local");
                return ScopedValue.where(SCOPED, "scoped")
                    .call(() -> bulkhead.run(REQUEST, options, _ -> SCOPED.get() + LOCAL.get()));
              });
      assertThat(caller.result()).isEqualTo("scopednull");
    }
    assertThat(time.scheduled()).isZero();
  }

  @Test
  void theCallbacksOwnExceptionCrossesThreadsUnwrapped() {
    var failure = new IOException();

    var caller =
        run(
            BORROWER,
            () -> {
              throw failure;
            });

    assertThat(caller.failure()).isSameAs(failure);
    assertIdle(bulkhead);
  }

  @Test
  void theCallersInterruptReachesTheCallbackWhichStillEndsFirst() {
    var sawInterrupt = new AtomicBoolean();
    var caller =
        run(
            BORROWER,
            () -> {
              sawInterrupt.set(catchThrowable(reply::get) instanceof InterruptedException);
              return reply.join();
            });

    caller.interrupt();
    await(sawInterrupt::get);
    assertThat(bulkhead.stats().slotsInUse()).isEqualTo(1);
    reply.complete("done");

    assertThat(caller.result()).isEqualTo("done");
    assertThat(caller.endedInterrupted()).isTrue();
    assertIdle(bulkhead);
  }

  @Test
  void theDeadlineOfAStageTakesTheSlotAndLeavesTheTokens() {
    CompletableFuture<String> dependent = run(BORROWER, () -> reply).result();

    time.advance(SECOND);

    assertThat(bulkhead.stats().slotsInUse()).isZero();
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    reply.complete("done");
    assertThat(dependent).isCompletedWithValue("done");
    assertIdle(bulkhead);
  }

  @Test
  void aStageReturnedAfterTheDeadlineKeepsItsTokensUntilItCompletes() {
    var sent = new CompletableFuture<CompletableFuture<String>>();
    var caller = run(BORROWER, sent::join);

    time.advance(SECOND);
    sent.complete(reply);

    assertThat(caller.failure()).isInstanceOf(BorrowDeadlineException.class);
    assertThat(bulkhead.stats().inFlightTokens()).isEqualTo(150);
    reply.complete("done");
    assertIdle(bulkhead);
  }
}
