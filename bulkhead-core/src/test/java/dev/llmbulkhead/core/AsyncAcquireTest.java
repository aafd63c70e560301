package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.RejectReason.QUEUE_LIMIT;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.Test;

/** acquireAsync never blocks, and its future can be completed from outside. */
class AsyncAcquireTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(1).tokenBudget(1_000).build();
  private final Permit holder = bulkhead.acquireAsync(REQUEST, DEFAULTS).resultNow().orElseThrow();
  private final CompletableFuture<Admission> waiter =
      keep(bulkhead.acquireAsync(REQUEST, DEFAULTS.withTimeout(SECOND)));

  @Test
  void aRefusalIsAValue() {
    assertThat(rejection(bulkhead.acquireAsync(REQUEST, DEFAULTS).resultNow()).reason())
        .isEqualTo(QUEUE_LIMIT);
    bulkhead.close();
    time.runDue();
    assertThat(rejection(waiter.resultNow()).reason()).isEqualTo(SHUTDOWN);
  }

  @Test
  void aGrantNeverRunsUsersCodeOnTheReleasingThread() {
    LlmBulkhead real = LlmBulkhead.builder("gpt-4o", 1).maxQueue(1).build();
    Permit first = keep(real.acquire(REQUEST).orElseThrow());
    var heardOn = real.acquireAsync(REQUEST, DEFAULTS).thenApply(_ -> Thread.currentThread());

    first.release();
    await(heardOn::isDone);

    assertThat(heardOn.resultNow().isVirtual()).isTrue();
    assertThat(real.stats().inFlight()).isEqualTo(1);
  }

  @Test
  void cancellingRemovesTheWaiterAndItsTimer() {
    waiter.cancel(false);

    assertThat(bulkhead.stats().pending()).isZero();
    assertThat(bulkhead.stats().counters().rejected(ABORTED)).isEqualTo(1);
    time.runDue();
    assertThat(time.scheduled()).isZero();
    holder.release();
    assertIdle(bulkhead);
  }

  @Test
  void orTimeoutRemovesTheWaiter() {
    assertThatThrownBy(waiter.orTimeout(1, TimeUnit.MILLISECONDS)::join)
        .hasCauseInstanceOf(TimeoutException.class);

    await(() -> bulkhead.stats().pending() == 0);
    holder.release();
    assertIdle(bulkhead);
  }

  @Test
  void completingFromOutsideJustAfterTheGrantReleasesThePermit() {
    holder.release();
    assertThat(bulkhead.stats().inFlight()).isEqualTo(1);

    waiter.completeExceptionally(new IllegalStateException());
    time.runDue();

    assertIdle(bulkhead);
  }

  @Test
  void aPermitThatWasDeliveredIsItsHoldersToRelease() {
    var derived = waiter.thenCompose(_ -> new CompletableFuture<>());
    holder.release();
    time.runDue();
    derived.cancel(false);

    assertThat(waiter.cancel(false)).isFalse();
    assertThat(bulkhead.stats().inFlight()).isEqualTo(1);
    waiter.resultNow().orElseThrow().release();
    assertIdle(bulkhead);
  }
}
