package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Shutting down. */
class CloseAndDrainTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead = Fixtures.builder(1, time).maxQueue(2).build();

  private Caller<String> draining(LlmBulkhead target) {
    return blocked(
        () -> {
          target.drain();
          return "drained";
        });
  }

  @Test
  void closeRefusesWaitersAndLeavesRunningCallsAlone() {
    var finish = new CompletableFuture<String>();
    var running = blocked(() -> bulkhead.run(REQUEST, _ -> finish.get()));
    var waiter = blocked(() -> bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(SECOND)));

    bulkhead.close();
    bulkhead.close();

    assertThat(waiter.rejection().reason()).isEqualTo(SHUTDOWN);
    assertThat(time.scheduled()).isZero();
    finish.complete("done");
    assertThat(running.result()).isEqualTo("done");
    assertThat(running.endedInterrupted()).isFalse();
    assertThat(bulkhead.stats().counters().rejected(SHUTDOWN)).isEqualTo(1);
  }

  @Test
  void closeIsFinal() {
    bulkhead.close();
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(5));

    assertThat(bulkhead.stats().closed()).isTrue();
    assertThat(rejection(bulkhead.acquire(REQUEST)).reason()).isEqualTo(SHUTDOWN);
  }

  @Test
  void anIdleBulkheadIsDrainedAndStaysOpen() throws InterruptedException {
    bulkhead.drain();

    assertThat(bulkhead.drain(Duration.ZERO)).isEqualTo(new DrainResult(true, 0, 0));
    assertThat(keep(bulkhead.acquire(REQUEST))).isInstanceOf(Permit.class);
  }

  @Test
  void drainWaitsForTheLastReleaseListener() throws InterruptedException {
    var listening = new CompletableFuture<Void>();
    bulkhead.subscribe(BulkheadEvent.Released.class, _ -> listening.join());
    blocked(() -> bulkhead.run(REQUEST, _ -> 1));

    assertThat(bulkhead.drain(Duration.ZERO).drained()).isFalse();
    List<Caller<String>> drains = List.of(draining(bulkhead), draining(bulkhead));
    listening.complete(null);

    assertThat(drains).extracting(Caller::result).containsOnly("drained");
  }

  @Test
  void drainWaitsForBypassedCalls() throws InterruptedException {
    LlmBulkhead observing = Fixtures.builder(0, time).mode(Mode.OBSERVE).build();
    var finish = new CompletableFuture<String>();
    blocked(() -> observing.run(REQUEST, _ -> finish.get()));

    assertThat(observing.drain(Duration.ZERO)).isEqualTo(new DrainResult(false, 1, 0));
    var drain = draining(observing);
    finish.complete("done");

    assertThat(drain.result()).isEqualTo("drained");
  }

  @ParameterizedTest
  @EnumSource(names = {"TIMEOUT", "ABORTED", "SHUTDOWN"})
  void drainReturnsWhenTheLastToLeaveWasAWaiter(RejectReason reason) {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = blocked(() -> bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(SECOND)));
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(0));
    holder.release();
    var drain = draining(bulkhead);

    switch (reason) {
      case TIMEOUT -> time.advance(SECOND);
      case ABORTED -> waiter.interrupt();
      default -> bulkhead.close();
    }

    assertThat(drain.result()).isEqualTo("drained");
    assertThat(waiter.rejection().reason()).isEqualTo(reason);
  }

  @Test
  void aTimedDrainSaysWhatIsLeftAndCancelsNothing() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var waiter = blocked(() -> bulkhead.run(REQUEST, _ -> "ran"));
    var brief = blocked(() -> bulkhead.drain(SECOND));
    var patient = blocked(() -> bulkhead.drain(Duration.ofHours(1)));

    time.advance(SECOND);
    assertThat(brief.result()).isEqualTo(new DrainResult(false, 1, 1));
    holder.release();

    assertThat(waiter.result()).isEqualTo("ran");
    assertThat(patient.result()).isEqualTo(new DrainResult(true, 0, 0));
    assertThat(time.scheduled()).isZero();
  }

  @Test
  void drainThrowsInsideTheBulkheadsOwnCallbackOrListener() throws InterruptedException {
    var fromListener = new AtomicReference<Throwable>();
    bulkhead.subscribe(
        BulkheadEvent.Released.class, _ -> fromListener.set(catchThrowable(bulkhead::drain)));

    assertThatIllegalStateException()
        .isThrownBy(() -> bulkhead.run(REQUEST, _ -> bulkhead.drain(SECOND)))
        .withMessageContaining("test-model");
    assertThat(fromListener.get()).isInstanceOf(IllegalStateException.class);
    assertThat(
            Fixtures.builder(1, time).build().run(REQUEST, _ -> bulkhead.drain(SECOND)).drained())
        .isTrue();
  }
}
