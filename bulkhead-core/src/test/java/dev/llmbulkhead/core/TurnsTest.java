package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Constraint;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Whose turn it is after idleness, under weights, and among nested calls. */
class TurnsTest {
  private final SimulatedTime time = new SimulatedTime();
  private final StringBuilder order = new StringBuilder();

  private BulkheadBuilder fair(int slots) {
    return Fixtures.builder(slots, time).fairQueue(20);
  }

  private void enqueue(LlmBulkhead bulkhead, int calls, String admissionClass, boolean ends) {
    for (int i = 0; i < calls; i++) {
      var _ =
          keep(bulkhead.acquireAsync(REQUEST, DEFAULTS.withClass(admissionClass)))
              .thenAccept(
                  admission -> {
                    order.append(admissionClass);
                    if (ends) {
                      admission.orElseThrow().release();
                    }
                  });
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"a", "b"})
  void aClassThatWasIdleHasBankedNoCredit(String holdersClass) {
    LlmBulkhead bulkhead =
        fair(1)
            .admissionClass("a", ClassLimits.none())
            .admissionClass("b", ClassLimits.none())
            .build();
    enqueue(bulkhead, 10, "a", true);
    order.setLength(0);
    Permit holder = bulkhead.acquire(REQUEST, DEFAULTS.withClass(holdersClass)).orElseThrow();
    enqueue(bulkhead, 4, "b", true);
    enqueue(bulkhead, 4, "a", true);

    holder.release();
    time.runDue();

    assertThat(order).hasSize(8).doesNotContain("bbb");
  }

  @Test
  void weightsAlsoShareOutCallsThatAreStillRunning() {
    LlmBulkhead bulkhead =
        fair(0)
            .admissionClass("a", ClassLimits.none().withWeight(3))
            .admissionClass("b", ClassLimits.none())
            .build();
    enqueue(bulkhead, 8, "a", false);
    enqueue(bulkhead, 8, "b", false);

    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(8));
    time.runDue();

    assertThat(order.toString().replace("b", "")).hasSize(6);
  }

  @ParameterizedTest
  @EnumSource(Priority.class)
  void aHigherCapLetsATenantsWaiterGo(Priority priority) {
    LlmBulkhead bulkhead =
        fair(5).admissionClass("a", ClassLimits.none().withTenantSlots(1)).build();
    CallOptions options = DEFAULTS.withTenant("tenant").withPriority(priority);
    keep(bulkhead.acquire(REQUEST, options));
    CompletableFuture<Admission> waiter = bulkhead.acquireAsync(REQUEST, options);

    bulkhead.applyLimits(
        bulkhead.limits().nextRevision().withClass("a", ClassLimits.none().withTenantSlots(2)));
    time.runDue();

    assertThat(waiter).isCompleted();
  }

  @Test
  void aNestedCallKeepsItsPlaceBehindOneThatCanStartWithoutIt() {
    LlmBulkhead bulkhead = fair(5).tokenBudget(1_000).build();
    Permit other = bulkhead.acquire(REQUEST, reserving(500, 0)).orElseThrow();
    Fixtures.Caller<String> outer =
        blocked(
            () ->
                bulkhead.run(
                    REQUEST,
                    reserving(100, 0),
                    _ -> {
                      var _ = keep(bulkhead.acquireAsync(REQUEST, reserving(600, 0)));
                      return bulkhead.run(REQUEST, reserving(100, 0), _ -> "ran");
                    }));
    assertThat(bulkhead.stats().pending()).isEqualTo(2);

    other.release();

    assertThat(outer.result()).isEqualTo("ran");
  }

  @Test
  void allTheCallersOfANestedCallAreBlockedByIt() {
    LlmBulkhead bulkhead = fair(2).queueTimeout(Duration.ZERO).build();

    Admission third =
        bulkhead.run(REQUEST, _ -> bulkhead.run(REQUEST, _ -> bulkhead.acquire(REQUEST)));

    assertThat(rejection(third).constraint()).contains(Constraint.NESTING);
  }
}
