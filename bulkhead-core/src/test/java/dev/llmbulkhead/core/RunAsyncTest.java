package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Calls that do not block, and whose callers may give up at any point. */
class RunAsyncTest {
  private static final TokenUsage USAGE = TokenUsage.of(80, 10);

  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(1).tokenBudget(1_000).build();
  private final CompletableFuture<TokenUsage> work = new CompletableFuture<>();
  private final List<Call> started = new ArrayList<>();

  private CompletableFuture<TokenUsage> call() {
    return bulkhead.runAsync(
        REQUEST,
        DEFAULTS,
        call -> {
          assertThat(bulkhead.currentCall()).contains(call);
          started.add(call);
          return work;
        },
        usage -> usage);
  }

  @Test
  void capacityIsHeldUntilTheWorkEndsWhateverBecomesOfTheResult() {
    call().cancel(true);
    var second = call();
    assertThat(call().exceptionNow()).isInstanceOf(BulkheadRejectedException.class);
    assertThat(started).hasSize(1);

    work.complete(USAGE);
    time.runDue();

    assertThat(second).isCompletedWithValue(USAGE);
    assertThat(bulkhead.stats().counters().consumedTokens()).isEqualTo(180);
    assertIdle(bulkhead);
  }

  @Test
  void aCallbackThatThrowsOrReturnsNoStageOrFailsReleases() {
    var failure = new IOException();

    assertThat(
            bulkhead
                .runAsync(
                    REQUEST,
                    _ -> {
                      throw failure;
                    })
                .exceptionNow())
        .isSameAs(failure);
    assertThat(bulkhead.runAsync(REQUEST, _ -> null).exceptionNow()).hasMessageContaining("stage");
    assertThat(
            bulkhead.runAsync(REQUEST, _ -> CompletableFuture.failedFuture(failure)).exceptionNow())
        .isSameAs(failure);
    assertIdle(bulkhead);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aTimeoutOnADerivedFutureTakesTheWaiterOut(boolean asPermit) {
    Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
    CompletableFuture<?> waiting =
        asPermit ? bulkhead.acquireAsync(REQUEST).thenCompose(_ -> work) : call();

    var derived = waiting.thenApply(value -> value).orTimeout(1, TimeUnit.MILLISECONDS);
    await(() -> derived.isDone() && bulkhead.stats().pending() == 0);
    holder.release();
    time.runDue();

    assertThat(started).isEmpty();
    assertIdle(bulkhead);
  }

  @Test
  void givingUpJustAfterTheGrantStartsNothing() {
    Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
    var derived = call().thenApply(value -> value);
    holder.release();

    derived.cancel(false);
    time.runDue();

    assertThat(started).isEmpty();
    assertIdle(bulkhead);
  }

  @Test
  @Tag("slow")
  void aPermitThatNobodyCanReachComesBackAndIsCounted() {
    bulkhead.acquire(REQUEST).orElseThrow().release();
    var _ = bulkhead.acquire(REQUEST).orElseThrow().id();
    var _ = bulkhead.acquireAsync(REQUEST).isDone();

    await(
        () -> {
          System.gc();
          time.runDue();
          return bulkhead.stats().leakedPermits() == 2;
        });

    assertIdle(bulkhead);
  }
}
