package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.CallerContext;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Preview;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.limits.ClassLimits;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/**
 * The caller of a block holds for every way into a bulkhead, and on every thread that it starts.
 */
class CallerContextTest {
  private static final CallerContext ACME =
      CallerContext.ofTenant("acme").withClass("paid").withPriority(Priority.HIGH);

  private final LlmBulkhead bulkhead =
      LlmBulkhead.builder("gpt-4o", 1)
          .maxQueue(1)
          .admissionClass("free", ClassLimits.none())
          .admissionClass("paid", ClassLimits.none())
          .requireTenant()
          .build();

  private static String who(Call call) {
    return "%s %s %s, on the thread of %s"
        .formatted(
            call.tenant().orElse("nobody"),
            call.admissionClass().orElse("classless"),
            call.priority(),
            CallerContext.current().tenant().orElse("nobody"));
  }

  @Test
  void everyWayInKeepsTheCaller() throws Exception {
    CallOptions forked = DEFAULTS.withBorrowDeadline(Duration.ofHours(1));

    List<String> callers =
        ACME.call(
            () ->
                List.of(
                    bulkhead.run(REQUEST, CallerContextTest::who),
                    bulkhead.run(REQUEST, forked, CallerContextTest::who),
                    bulkhead.stream(REQUEST, DEFAULTS, call -> Stream.of(who(call)), _ -> null)
                        .toList()
                        .getFirst(),
                    bulkhead
                        .batch(List.of(1), _ -> REQUEST)
                        .run((_, call) -> who(call))
                        .getFirst()));

    assertThat(callers).hasSize(4).containsOnly("acme paid HIGH, on the thread of acme");
  }

  @Test
  void theCallerOutlastsAnAsynchronousWait() throws Exception {
    CompletableFuture<String> answer;
    try (Permit _ = bulkhead.acquire(REQUEST, DEFAULTS.withTenant("other")).orElseThrow()) {
      answer = ACME.call(() -> bulkhead.runAsync(REQUEST, call -> completedFuture(who(call))));
    }

    assertThat(answer.get()).isEqualTo("acme paid HIGH, on the thread of acme");
  }

  @Test
  void aCallsOwnOptionsWin() {
    CallOptions own = DEFAULTS.withTenant("own").withClass("free").withPriority(Priority.NORMAL);

    assertThat(
            ACME.<String, RuntimeException>call(
                () -> bulkhead.run(REQUEST, own, CallerContextTest::who)))
        .startsWith("own free NORMAL");
  }

  @Test
  void theCallersTimeoutBoundsTheWaitAndABulkheadWithoutClassesIgnoresItsClass() {
    LlmBulkhead full = LlmBulkhead.builder("gpt-4o", 1).maxQueue(1).build();

    try (Permit _ = full.acquire(REQUEST).orElseThrow()) {
      var refused = ACME.withTimeout(Duration.ofNanos(1)).call(() -> full.acquire(REQUEST));
      assertThat(rejection(refused).reason()).isEqualTo(RejectReason.TIMEOUT);
    }
  }

  @Test
  void aBlockEndsWithItsOwnExceptionAndLeavesNoCaller() {
    assertThatIOException()
        .isThrownBy(
            () ->
                ACME.withTimeout(SECOND)
                    .call(
                        () -> {
                          throw new IOException();
                        }));

    assertThat(CallerContext.current().isEmpty()).isTrue();
  }

  @Test
  void aCallWithoutATenantIsRefusedOrInObserveModeCounted() {
    assertThat(bulkhead.wouldAdmit(REQUEST).outcome()).isEqualTo(Preview.Outcome.REJECTED);
    assertThat(rejection(bulkhead.acquire(REQUEST)).message())
        .contains("no_tenant", "requires one");

    var bypassed = bulkhead.run(REQUEST, DEFAULTS.withMode(Mode.OBSERVE), Call::bypassed);

    assertThat(bypassed.orElseThrow().reason()).isEqualTo(RejectReason.NO_TENANT);
    assertThat(bulkhead.stats().counters().rejected(RejectReason.NO_TENANT)).isOne();
    assertThat(bulkhead.stats().counters().admitted()).isZero();
  }
}
