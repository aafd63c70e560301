package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.SHUTDOWN;
import static dev.llmbulkhead.RejectReason.TIMEOUT;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.batch.BatchDeadlineException;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** However a batch is cut short, it leaves no thread, waiter, timer or permit behind. */
class BatchEndingTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead = Fixtures.builder(3, time).tokenBudget(1_000).build();
  private final Batch<Integer> endless =
      bulkhead.batch(() -> Stream.iterate(0, i -> i + 1).iterator(), _ -> REQUEST);
  private final Map<Integer, Thread> threads = new ConcurrentHashMap<>();
  private final CompletableFuture<Integer> first = new CompletableFuture<>();
  private final CompletableFuture<Integer> others = new CompletableFuture<>();
  private final IllegalStateException failure = new IllegalStateException();

  /** The first item ends as {@code first} does, with its very exception. */
  private int task(int item, Call call) throws InterruptedException {
    threads.put(item, Thread.currentThread());
    call.reportUsage(TokenUsage.of(100, 0));
    try {
      return (item == 0 ? first : others).get();
    } catch (ExecutionException e) {
      if (e.getCause() instanceof Error error) {
        throw error;
      }
      throw (RuntimeException) e.getCause();
    }
  }

  /** Starts a job, and returns once three items run and its owner waits for room. */
  private Caller<Object> saturate(Callable<Object> job) {
    var owner = start(job);
    await(() -> threads.size() == 3 && bulkhead.stats().pending() == 1);
    return owner.awaitBlocked();
  }

  @AfterEach
  void nothingIsLeftBehind() {
    assertIdle(bulkhead);
    assertThat(time.scheduled()).isZero();
    // A scope closes when its threads have left their tasks, a moment before they end.
    await(() -> threads.values().stream().noneMatch(Thread::isAlive));
  }

  @Test
  void theFirstFailureWakesTheOwnerCancelsTheRestAndStartsNoMore() {
    var owner = saturate(() -> endless.deadline(SECOND).run(this::task));

    first.completeExceptionally(failure);

    assertThat(owner.failure()).isSameAs(failure);
    assertThat(owner.endedInterrupted()).isFalse();
    assertThat(threads).hasSize(3);
  }

  @Test
  void aFailureThatFreesNoRoomWakesTheOwnerToo() {
    var owner = saturate(() -> endless.run(this::task));
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(0));

    first.completeExceptionally(failure);

    assertThat(owner.failure()).isSameAs(failure);
  }

  @Test
  void anErrorEndsEvenAJobThatCollectsFailures() {
    var owner = saturate(() -> endless.runAll(this::task));

    first.completeExceptionally(new StackOverflowError());

    assertThat(owner.failure()).isInstanceOf(StackOverflowError.class);
  }

  @Test
  void anInterruptOfTheOwnerKeepsItsFlag() {
    var owner = saturate(() -> endless.runAll(this::task));

    owner.interrupt();

    assertThat(owner.failure()).isInstanceOf(InterruptedException.class);
    assertThat(owner.endedInterrupted()).isTrue();
  }

  @Test
  void anOwnerThatIsAlreadyInterruptedRunsNothing() {
    var owner =
        start(
            () -> {
              Thread.currentThread().interrupt();
              return endless.runAll(this::task);
            });

    assertThat(owner.failure()).isInstanceOf(InterruptedException.class);
    assertThat(owner.endedInterrupted()).isTrue();
    assertThat(threads).isEmpty();
  }

  @Test
  void theDeadlineInterruptsTheItemsAndSaysHowManyFinished() {
    first.complete(0);
    var owner = start(() -> endless.deadline(SECOND).runAll(this::task));
    await(() -> threads.size() == 4);

    time.advance(SECOND);

    assertThat(((BatchDeadlineException) owner.failure()).finished()).isEqualTo(1);
    assertThat(owner.endedInterrupted()).isFalse();
  }

  @Test
  void theJobWaitsForAnItemThatIgnoresItsInterrupt() {
    var interrupted = new AtomicInteger();
    var owner =
        saturate(
            () ->
                endless.run(
                    (item, call) -> {
                      assertThatThrownBy(() -> task(item, call))
                          .isInstanceOf(InterruptedException.class);
                      interrupted.incrementAndGet();
                      return others.join();
                    }));

    owner.interrupt();
    await(() -> interrupted.get() == 3);
    owner.awaitBlocked();
    assertThat(bulkhead.stats().inFlight()).isEqualTo(3);
    others.complete(1);

    assertThat(owner.failure()).isInstanceOf(InterruptedException.class);
  }

  @Test
  void closingLetsTheRunningItemsFinishAndPullsNoMore() {
    var outcomes = new ArrayList<ItemOutcome<Integer, Integer>>();
    var owner = saturate(() -> endless.<Integer>runAll(this::task, outcomes::add));

    bulkhead.close();
    first.complete(0);
    others.complete(1);

    assertThat(owner.rejection().reason()).isEqualTo(SHUTDOWN);
    assertThat(outcomes).hasSize(3).hasOnlyElementsOfType(ItemOutcome.Succeeded.class);
  }

  @Test
  void anItemsOwnTimeoutRefusesIt() {
    var owner = saturate(() -> endless.options(DEFAULTS.withTimeout(SECOND)).run(this::task));

    time.advance(SECOND);

    assertThat(owner.rejection().reason()).isEqualTo(TIMEOUT);
  }

  @Test
  void anItemThatCanNoLongerFitIsRefused() {
    var owner = saturate(() -> endless.run(this::task));

    bulkhead.setBudget(149);

    assertThat(owner.rejection().neverFits()).isTrue();
  }

  @Test
  void aConsumerThatThrowsCancelsTheRest() {
    var owner =
        saturate(
            () ->
                endless.run(
                    this::task,
                    (_, _) -> {
                      throw failure;
                    }));

    first.complete(0);

    assertThat(owner.failure()).isSameAs(failure);
  }

  @Test
  void aSourceThatThrowsCancelsTheRest() {
    Iterable<Integer> source = () -> Stream.of("0", "1", "two").map(Integer::valueOf).iterator();

    var owner = start(() -> bulkhead.batch(source, _ -> REQUEST).runAll(this::task));

    assertThat(owner.failure()).isInstanceOf(NumberFormatException.class);
  }
}
