package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.RejectReason.BUDGET_LIMIT;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.request;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The default queue, with threads that really block. */
class QueueTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(3).queueTimeout(SECOND).tokenBudget(1_000).build();
  private final Permit holder = bulkhead.acquire(REQUEST).orElseThrow();

  @Test
  void theSlotBelongsToTheWaiterBeforeItsThreadWakes() {
    var waiter = blocked(() -> bulkhead.acquire(REQUEST));

    holder.release();

    assertThat(rejection(bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(Duration.ZERO))).reason())
        .isEqualTo(TIMEOUT);
    assertThat(waiter.result()).isInstanceOf(Permit.class);
  }

  @Test
  void theTimeoutBoundsTheWaitAndNeverTheCall() {
    var finish = new CompletableFuture<String>();
    var waiter = blocked(() -> bulkhead.run(REQUEST, _ -> finish.get()));

    holder.release();
    assertThat(time.scheduled()).isZero();
    time.advance(Duration.ofHours(1));
    finish.complete("done");

    assertThat(waiter.result()).isEqualTo("done");
  }

  @Test
  void aCallsOwnTimeoutOverridesTheBulkheadsInBothDirections() {
    var longer =
        blocked(() -> bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(Duration.ofHours(1))));
    var shorter =
        blocked(() -> bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(Duration.ofMillis(1))));

    time.advance(Duration.ofMillis(1));
    assertThat(shorter.rejection().reason()).isEqualTo(TIMEOUT);
    time.advance(Duration.ofMinutes(59));
    holder.release();

    assertThat(longer.result()).isInstanceOf(Permit.class);
  }

  @Test
  void aTimeoutOfZeroRefusesOnlyACallThatWouldWait() {
    CallOptions now = DEFAULTS.withTimeout(Duration.ZERO);

    assertThat(rejection(bulkhead.acquire(REQUEST, now)).reason()).isEqualTo(TIMEOUT);
    assertThat(
            rejection(bulkhead.acquire(REQUEST, reserving(900, 0).withTimeout(Duration.ZERO)))
                .reason())
        .isEqualTo(BUDGET_LIMIT);
    holder.release();
    assertThat(keep(bulkhead.acquire(REQUEST, now))).isInstanceOf(Permit.class);
  }

  @Test
  void aHeadThatNoLongerFitsIsRefusedAndTheNextIsTried() {
    var large = blocked(() -> bulkhead.acquire(REQUEST, reserving(800, 0)));
    var small = blocked(() -> bulkhead.acquire(REQUEST, reserving(500, 0)));

    bulkhead.setBudget(500);
    assertThat(bulkhead.stats().pending()).isEqualTo(2);
    holder.release();

    assertThat(large.rejection().reason()).isEqualTo(BUDGET_LIMIT);
    assertThat(small.result().orElseThrow().revision()).isEqualTo(1);
  }

  @Test
  @Tag("slow")
  void aWaiterThatLeavesFromTheMiddleLeavesNothingBehind() {
    var order = new CopyOnWriteArrayList<String>();
    var first = blocked(() -> bulkhead.run(REQUEST, _ -> order.add("first")));
    WeakReference<LlmRequest> gone = waitAndLeave();
    var last = blocked(() -> bulkhead.run(REQUEST, _ -> order.add("last")));

    assertThat(time.scheduled()).isEqualTo(2);
    await(
        () -> {
          System.gc();
          return gone.refersTo(null);
        });
    holder.release();

    assertThat(first.result() && last.result()).isTrue();
    assertThat(order).containsExactly("first", "last");
    assertIdle(bulkhead);
  }

  private WeakReference<LlmRequest> waitAndLeave() {
    LlmRequest request = request("a long prompt");
    var leaver = blocked(() -> bulkhead.acquire(request));
    var behind = keep(bulkhead.acquireAsync(REQUEST, DEFAULTS));
    leaver.interrupt();
    assertThat(leaver.rejection().reason()).isEqualTo(ABORTED);
    behind.cancel(false);
    time.runDue();
    return new WeakReference<>(request);
  }

  @Test
  void theSystemClockEndsAWaitToo() {
    LlmBulkhead real =
        LlmBulkhead.builder("gpt-4o", 1).maxQueue(1).queueTimeout(Duration.ofMillis(20)).build();
    keep(real.acquire(REQUEST).orElseThrow());
    long started = System.nanoTime();

    assertThat(rejection(real.acquire(REQUEST)).reason()).isEqualTo(TIMEOUT);
    assertThat(Duration.ofNanos(System.nanoTime() - started))
        .isGreaterThanOrEqualTo(Duration.ofMillis(20));
  }
}
