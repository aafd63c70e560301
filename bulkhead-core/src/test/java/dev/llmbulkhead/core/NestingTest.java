package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A call made from another's callback never waits for capacity that only its callers could free.
 */
class NestingTest {
  private final SimulatedTime time = new SimulatedTime();

  private static String nested(LlmBulkhead bulkhead, CallOptions options) {
    try {
      return bulkhead.run(REQUEST, options, _ -> "ran");
    } catch (BulkheadRejectedException refused) {
      assertThat(refused).hasMessageContaining("nested");
      return refused.rejection().constraint().orElseThrow().name();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void whenEverySlotsHolderNestsTheLastIsRefusedAndTheOthersRun(boolean fair) {
    BulkheadBuilder builder = Fixtures.builder(4, time);
    LlmBulkhead bulkhead = (fair ? builder.fairQueue(10) : builder.maxQueue(10)).build();
    var allIn = new CountDownLatch(4);

    var callers =
        IntStream.range(0, 4)
            .mapToObj(
                _ ->
                    start(
                        () ->
                            bulkhead.run(
                                REQUEST,
                                _ -> {
                                  allIn.countDown();
                                  allIn.await();
                                  return nested(bulkhead, DEFAULTS);
                                })))
            .toList();

    assertThat(callers.stream().map(Fixtures.Caller::result))
        .containsExactlyInAnyOrder("ran", "ran", "ran", "NESTING");
    assertIdle(bulkhead);
  }

  @Test
  void aTenantsCapTheBudgetAndABatchAreNoDifferent() throws InterruptedException {
    LlmBulkhead capped =
        Fixtures.builder(9, time)
            .fairQueue(10)
            .admissionClass("all", ClassLimits.none().withTenantSlots(1))
            .build();
    LlmBulkhead budgeted = Fixtures.builder(9, time).fairQueue(10).tokenBudget(200).build();
    LlmBulkhead single = Fixtures.builder(1, time).build();

    String otherTenant = capped.run(REQUEST, _ -> nested(capped, DEFAULTS.withTenant("other")));
    String sameTenant = capped.run(REQUEST, _ -> nested(capped, DEFAULTS));
    String tokens = budgeted.run(REQUEST, _ -> nested(budgeted, DEFAULTS));

    assertThat(List.of(otherTenant, sameTenant, tokens))
        .containsExactly("ran", "NESTING", "NESTING");
    assertThat(
            single
                .run(REQUEST, _ -> single.batch(List.of(1), _ -> REQUEST).runAll((item, _) -> item))
                .toString())
        .contains("Failed");
  }

  @Test
  void itWaitsForACallThatIsNotBlockedUnlessTheLimitsThenFall() {
    LlmBulkhead bulkhead = Fixtures.builder(2, time).fairQueue(10).build();
    Permit other = bulkhead.acquire(REQUEST).orElseThrow();
    var patient = blocked(() -> bulkhead.run(REQUEST, _ -> nested(bulkhead, DEFAULTS)));
    other.release();
    assertThat(patient.result()).isEqualTo("ran");

    other = bulkhead.acquire(REQUEST).orElseThrow();
    var stuck = blocked(() -> bulkhead.run(REQUEST, _ -> nested(bulkhead, DEFAULTS)));
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(1));
    assertThat(stuck.result()).isEqualTo("NESTING");
    other.release();
  }

  /** The ways in which a callback can have a call made without itself blocking in the bulkhead. */
  enum Detour {
    CARRIED_CALLER,
    STARTED_THREAD,
    ASYNC;

    Future<String> call(LlmBulkhead bulkhead, ExecutorService olderThread) {
      var task = new FutureTask<>(() -> nested(bulkhead, DEFAULTS));
      switch (this) {
        case CARRIED_CALLER -> CallerContext.current().executor(olderThread).execute(task);
        case STARTED_THREAD -> Thread.startVirtualThread(task);
        case ASYNC -> {
          return bulkhead
              .runAsync(REQUEST, _ -> CompletableFuture.completedFuture("ran"))
              .exceptionally(NestingTest::constraintOf);
        }
      }
      return task;
    }
  }

  private static String constraintOf(Throwable failure) {
    var refused =
        (BulkheadRejectedException) (failure.getCause() != null ? failure.getCause() : failure);
    return refused.rejection().constraint().orElseThrow().name();
  }

  private static ExecutorService startedPool() throws Exception {
    ExecutorService pool = Executors.newSingleThreadExecutor();
    pool.submit(() -> {}).get();
    return pool;
  }

  @ParameterizedTest
  @EnumSource
  void oneThatItsCallerAwaitsByADetourIsRefusedAfterHalfAMinute(Detour detour) throws Exception {
    for (BulkheadBuilder builder :
        List.of(Fixtures.builder(1, time).fairQueue(9), Fixtures.builder(1, time).maxQueue(9))) {
      LlmBulkhead bulkhead = builder.build();
      try (ExecutorService pool = startedPool()) {
        var outer = start(() -> bulkhead.run(REQUEST, _ -> detour.call(bulkhead, pool).get()));
        Fixtures.await(() -> time.scheduled() == 1);

        time.advance(Duration.ofSeconds(29));
        assertThat(bulkhead.stats().pending()).isOne();
        time.advance(Duration.ofSeconds(1));

        Fixtures.await(() -> ranDue() && bulkhead.stats().inFlight() == 0);
        assertThat(outer.result()).isEqualTo("NESTING");
      }
      assertIdle(bulkhead);
    }
  }

  private boolean ranDue() {
    time.runDue();
    return true;
  }

  @ParameterizedTest
  @EnumSource
  void oneThatItsCallerOnlySetOffWaitsAsLongAsItTakes(Detour detour) throws Exception {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).maxQueue(9).build();
    try (ExecutorService pool = startedPool()) {
      var next = new AtomicReference<Future<Admission>>();
      Future<String> followUp =
          bulkhead.run(
              REQUEST,
              _ -> {
                next.set(bulkhead.acquireAsync(REQUEST, DEFAULTS));
                Future<String> setOff = detour.call(bulkhead, pool);
                Fixtures.await(() -> time.scheduled() == 2);
                return new FutureTask<>(setOff::get);
              });

      time.advance(Duration.ofHours(1));
      assertThat(bulkhead.stats().pending()).isOne();
      next.get().resultNow().orElseThrow().close();
      Fixtures.await(() -> ranDue() && bulkhead.stats().counters().released() == 3);

      ((Runnable) followUp).run();
      assertThat(followUp.get()).isEqualTo("ran");
    }
  }

  @Test
  void aDetourAnywhereAmongItsCallersCounts() {
    LlmBulkhead bulkhead = Fixtures.builder(2, time).fairQueue(9).build();
    Callable<String> middle = () -> bulkhead.run(REQUEST, _ -> nested(bulkhead, DEFAULTS));
    var outer = start(() -> bulkhead.run(REQUEST, _ -> start(middle).result()));
    Fixtures.await(() -> time.scheduled() == 1);

    time.advance(Duration.ofSeconds(30));

    assertThat(outer.result()).isEqualTo("NESTING");
  }

  @Test
  void afterADetourItPassesACallThatWaitsForItsCallersTokens() {
    LlmBulkhead bulkhead = Fixtures.builder(9, time).fairQueue(10).tokenBudget(400).build();
    var largeIsQueued = new CountDownLatch(1);
    var outer =
        start(
            () ->
                bulkhead.run(
                    REQUEST,
                    _ -> {
                      largeIsQueued.await();
                      return start(() -> nested(bulkhead, DEFAULTS)).result();
                    }));
    Fixtures.await(() -> bulkhead.stats().inFlight() == 1);
    var large = bulkhead.acquireAsync(REQUEST, reserving(400, 0));
    largeIsQueued.countDown();
    Fixtures.await(() -> time.scheduled() == 1);

    time.advance(Duration.ofSeconds(30));

    assertThat(outer.result()).isEqualTo("ran");
    time.runDue();
    assertThat(large.resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void itPassesACallThatWaitsForItsCallersTokens() {
    LlmBulkhead bulkhead = Fixtures.builder(9, time).fairQueue(10).tokenBudget(400).build();

    var large =
        bulkhead.run(
            REQUEST,
            _ -> {
              var waiter = List.of(bulkhead.acquireAsync(REQUEST, reserving(400, 0)));
              assertThat(nested(bulkhead, DEFAULTS)).isEqualTo("ran");
              return waiter;
            });
    time.runDue();

    assertThat(large.getFirst().resultNow()).isInstanceOf(Permit.class);
  }

  @Test
  void anAttemptWithinAWrapperOfItsCallIsAdmittedOnce() {
    LlmBulkhead bulkhead = Fixtures.builder(1, time).fairQueue(10).build();

    String result =
        bulkhead.run(
            REQUEST,
            call -> {
              var wrapper =
                  (Call)
                      Proxy.newProxyInstance(
                          getClass().getClassLoader(),
                          new Class<?>[] {Call.class},
                          (_, method, arguments) -> method.invoke(call, arguments));
              return nested(bulkhead, DEFAULTS.within(wrapper));
            });

    assertThat(result).isEqualTo("ran");
    assertThat(bulkhead.stats().counters().admitted()).isOne();
  }
}
