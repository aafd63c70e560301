package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An interrupt ends a wait as aborted, and its flag is the caller's alone. */
class InterruptTest {
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, new SimulatedTime()).maxQueue(2).deduplicate().build();

  private List<Callable<Object>> calls() {
    return List.of(
        () -> bulkhead.acquire(REQUEST),
        () -> bulkhead.run(REQUEST, _ -> "ran"),
        () -> bulkhead.run(REQUEST, DEFAULTS.withMode(Mode.OBSERVE), _ -> "ran"),
        () -> bulkhead.stream(REQUEST, DEFAULTS, _ -> Stream.of("ran"), _ -> null));
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void anInterruptedThreadIsRefusedBeforeAnythingElseIsChecked(boolean closed) {
    if (closed) {
      bulkhead.close();
    }
    for (Callable<Object> call : calls()) {
      var caller =
          start(
              () -> {
                Thread.currentThread().interrupt();
                return call.call();
              });
      assertThat(caller.rejection().reason()).isEqualTo(ABORTED);
      assertThat(caller.endedInterrupted()).isTrue();
    }
    assertThat(bulkhead.stats().counters().rejected(ABORTED)).isEqualTo(calls().size());
    assertIdle(bulkhead);
  }

  @Test
  void anInterruptEndsAWait() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    for (Callable<Object> call : calls()) {
      var caller = blocked(call);
      caller.interrupt();
      assertThat(caller.rejection().reason()).isEqualTo(ABORTED);
      assertThat(caller.endedInterrupted()).isTrue();
    }
    holder.release();
    assertIdle(bulkhead);
  }

  @Test
  void anInterruptDuringTheCallbackIsLeftToIt() {
    var caller =
        start(
            () ->
                bulkhead.run(
                    REQUEST,
                    call -> {
                      Thread.currentThread().interrupt();
                      return call.reportUsage(TokenUsage.of(1, 2)).consumed();
                    }));

    assertThat(caller.result()).isEqualTo(3);
    assertThat(caller.endedInterrupted()).isTrue();
    assertIdle(bulkhead);
  }

  @Test
  void anInterruptedDrainThrowsAndKeepsTheFlag() {
    keep(bulkhead.acquire(REQUEST).orElseThrow());
    var drain = blocked(() -> bulkhead.drain(SECOND));

    drain.interrupt();

    assertThat(drain.failure()).isInstanceOf(InterruptedException.class);
    assertThat(drain.endedInterrupted()).isTrue();
  }
}
