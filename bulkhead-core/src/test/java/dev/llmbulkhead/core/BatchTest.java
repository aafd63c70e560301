package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.Batch;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A batch that runs to its end: order, pace, outcomes and progress. */
class BatchTest {
  private static final ScopedValue<String> JOB = ScopedValue.newInstance();

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(3, time).tokenBudget(1_000).deduplicate().build();
  private final CompletableFuture<Void> gate = new CompletableFuture<>();

  private static Batch<Integer> numbers(LlmBulkhead target, int count) {
    return target.batch(IntStream.range(0, count).boxed().toList(), _ -> REQUEST);
  }

  private int afterGate(int item, Call call) throws Exception {
    gate.get();
    call.reportUsage(TokenUsage.of(100, item));
    return item;
  }

  @Test
  void resultsComeInInputOrderAndIdenticalRequestsAreNotShared() throws Exception {
    List<String> results =
        numbers(bulkhead, 50)
            .run(
                (item, _) -> {
                  if (item == 0) {
                    gate.get();
                  } else if (item == 49) {
                    gate.complete(null);
                  }
                  return item == 1 ? null : "r" + item;
                });

    assertThat(results).hasSize(50).startsWith("r0", null, "r2").endsWith("r49");
    assertThat(numbers(bulkhead, 0).<Integer, Exception>run(this::afterGate)).isEmpty();
    assertIdle(bulkhead);
  }

  static Stream<Arguments> limitsOfTwoCalls() {
    ClassLimits none = ClassLimits.none();
    return Stream.of(
        limit("slots", b -> b.admissionClass("a", none).admissionClass("b", none.withSlotFloor(1))),
        limit("budget", b -> b.tokenBudget(300)),
        limit("class", b -> b.admissionClass("a", none.withSlotCeiling(2))),
        limit("tenant", b -> b.admissionClass("a", none.withTenantSlots(2))),
        limit("fair", b -> b.fairQueue(0).tokenBudget(300)));
  }

  private static Arguments limit(String name, UnaryOperator<BulkheadBuilder> edit) {
    return arguments(name, edit);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("limitsOfTwoCalls")
  void itPullsLazilyAndWaitsForAnyLimitOutsideTheQueueAndItsTimeout(
      String name, UnaryOperator<BulkheadBuilder> edit) {
    LlmBulkhead limited =
        edit.apply(Fixtures.builder(3, time).name(name).queueTimeout(SECOND)).build();
    var pulled = new AtomicInteger();
    Iterable<Integer> source = () -> Stream.generate(pulled::getAndIncrement).limit(20).iterator();
    var job = start(() -> limited.batch(source, _ -> REQUEST).run(this::afterGate));

    await(() -> limited.stats().pending() == 1);
    job.awaitBlocked();
    time.advance(Duration.ofHours(1));
    assertThat(limited.stats().inFlight()).isEqualTo(2);
    assertThat(pulled).hasValue(3);
    gate.complete(null);

    assertThat(job.result()).hasSize(20);
    assertThat(limited.stats().counters().rejected()).isZero();
    assertIdle(limited);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void ordinaryWaitersGoFirstUnlessTheQueueIsFair(boolean fair) {
    LlmBulkhead shared =
        (fair ? Fixtures.builder(1, time).fairQueue(1) : Fixtures.builder(1, time).maxQueue(1))
            .build();
    Permit holder = keep(shared.acquire(REQUEST).orElseThrow());
    var order = new CopyOnWriteArrayList<String>();
    var job = blocked(() -> numbers(shared, 1).run((_, _) -> order.add("batch")));
    var ordinary = blocked(() -> shared.run(REQUEST, _ -> order.add("ordinary")));

    holder.release();

    assertThat(job.result()).containsExactly(ordinary.result());
    assertThat(order.getFirst()).isEqualTo(fair ? "batch" : "ordinary");
  }

  @Test
  void aLimitOfZeroPausesIt() {
    LlmBulkhead paused = Fixtures.builder(0, time).build();
    var job = blocked(() -> numbers(paused, 3).run((item, _) -> item));

    paused.applyLimits(paused.limits().nextRevision().withMaxConcurrent(1));

    assertThat(job.result()).containsExactly(0, 1, 2);
  }

  @Test
  void tasksGetScopedValuesOnVirtualThreadsAndAllElseRunsOnTheCaller() throws Exception {
    Set<Thread> callers = ConcurrentHashMap.newKeySet();
    var results = new ArrayList<String>();
    Batch<Integer> batch =
        numbers(bulkhead, 5)
            .optionsByItem(item -> DEFAULTS.withTenant("t" + item))
            .onProgress(_ -> callers.add(Thread.currentThread()));

    ScopedValue.where(JOB, "job")
        .call(
            () ->
                batch.run(
                    (_, call) -> {
                      assertThat(Thread.currentThread().isVirtual()).isTrue();
                      assertThat(bulkhead.currentCall()).contains(call);
                      return JOB.get() + call.tenant().orElseThrow();
                    },
                    (item, result) -> {
                      callers.add(Thread.currentThread());
                      results.add(item + result);
                    }));

    assertThat(results).containsExactlyInAnyOrder("0jobt0", "1jobt1", "2jobt2", "3jobt3", "4jobt4");
    assertThat(callers).containsExactly(Thread.currentThread());
  }

  @Test
  void runAllGivesEachItemItsOutcome() throws InterruptedException {
    var failure = new IOException();
    var progress = new ArrayList<Batch.Progress>();

    List<ItemOutcome<String, Integer>> outcomes =
        bulkhead
            .batch(
                List.of("1", "2", "no number", "5000"),
                item -> REQUEST.toBuilder().maxTokens(Long.parseLong(item)).build())
            .onProgress(progress::add)
            .runAll(
                (item, _) -> {
                  if (item.equals("2")) {
                    throw failure;
                  }
                  return 7;
                });

    assertThat(outcomes)
        .startsWith(
            new ItemOutcome.Succeeded<>(0, "1", 7), new ItemOutcome.Failed<>(1, "2", failure));
    assertThat(exceptionOf(outcomes.get(2))).isInstanceOf(NumberFormatException.class);
    assertThat(((BulkheadRejectedException) exceptionOf(outcomes.get(3))).rejection().neverFits())
        .isTrue();
    assertThat(progress).extracting(Batch.Progress::finished).isSorted();
    assertThat(progress.getLast())
        .isEqualTo(new Batch.Progress(1, 3, 0, 0, OptionalLong.of(4), Duration.ZERO));
  }

  private static Exception exceptionOf(ItemOutcome<String, Integer> outcome) {
    return ((ItemOutcome.Failed<String, Integer>) outcome).exception();
  }

  @Test
  void anItemCanBePutBackABoundedNumberOfTimes() throws Exception {
    var progress = new AtomicReference<Batch.Progress>();

    List<Integer> attempts =
        numbers(bulkhead, 4)
            .maxPutBacks(2)
            .onProgress(progress::set)
            .run(
                (item, call) -> {
                  if (call.attempt() <= item && call.putBack()) {
                    throw new IOException("dropped, since the item is put back");
                  }
                  return call.attempt();
                });

    assertThat(attempts).containsExactly(1, 2, 3, 3);
    assertThat(progress.get().putBack()).isEqualTo(5);
    assertThat(bulkhead.stats().counters().admitted()).isEqualTo(9);
  }

  @Test
  void anItemThatReturnsAStageHoldsItsCapacityUntilThatCompletes() {
    var job = start(() -> numbers(bulkhead, 4).run((item, _) -> gate.thenApply(_ -> item)));

    await(() -> gate.getNumberOfDependents() == 3 && bulkhead.stats().pending() == 1);
    gate.complete(null);

    assertThat(job.result()).extracting(CompletableFuture::resultNow).containsExactly(0, 1, 2, 3);
    assertIdle(bulkhead);
  }

  @Test
  void aProgressListenerThatThrowsIsCountedAndFailsNothing() throws InterruptedException {
    Batch<Integer> batch = numbers(bulkhead, 1).onProgress(_ -> List.of().getFirst());

    assertThat(batch.<Integer, RuntimeException>run((item, _) -> item)).containsExactly(0);
    assertThat(bulkhead.stats().hookErrors()).isEqualTo(1);
  }
}
