package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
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
