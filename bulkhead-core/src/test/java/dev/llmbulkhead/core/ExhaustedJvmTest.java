package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A stack overflow can strike at any step of a call, and must lose nothing. */
@Tag("slow")
class ExhaustedJvmTest {
  private final SimulatedTime time = new SimulatedTime();

  private static void overflow(long stackSize, Runnable recursion) throws InterruptedException {
    var overflowed = new AtomicBoolean();
    Runnable task =
        () -> {
          try {
            recursion.run();
          } catch (StackOverflowError _) {
            overflowed.set(true);
          }
        };
    Thread.ofPlatform().stackSize(stackSize).start(task).join();
    assertThat(overflowed).isTrue();
  }

  /** Pads the stack, so that each try overflows at another point. */
  private static void below(int frames, Runnable task) {
    if (frames == 0) {
      task.run();
    } else {
      below(frames - 1, task);
    }
  }

  @SuppressWarnings("InfiniteRecursion")
  private static Object recurse(LlmBulkhead bulkhead, boolean inside) {
    CallOptions options = DEFAULTS.withTenant("acme").withUpstream("one");
    bulkhead.run(
        REQUEST,
        options,
        call -> inside ? recurse(bulkhead, true) : call.reportUsage(TokenUsage.of(5, 5)));
    return recurse(bulkhead, inside);
  }

  @ParameterizedTest
  @CsvSource({"true, false", "true, true", "false, false", "false, true"})
  void recursionThroughRunLeavesNothingHeld(boolean inside, boolean everyFeature)
      throws InterruptedException {
    BulkheadBuilder builder = Fixtures.builder(100_000, time).tokenBudget(1L << 39);
    if (everyFeature) {
      builder
          .fairQueue(9)
          .admissionClass("all", ClassLimits.none())
          .quota(Quota.settled().tokensPerMinute(1L << 39));
    }
    LlmBulkhead bulkhead = builder.build();
    bulkhead.run(
        REQUEST, DEFAULTS.withUpstream("one"), call -> call.reportUsage(TokenUsage.of(5, 5)));

    for (int padding = 0; padding < 40; padding++) {
      int frames = padding;
      overflow(160 << 10, () -> below(frames, () -> recurse(bulkhead, inside)));
      assertIdle(bulkhead);
      assertThat(bulkhead.drain(Duration.ZERO).drained()).isTrue();
    }
  }

  @Test
  void aReleaseThatIsCutOffAtAnyPointStillLetsTheWaiterRun() throws InterruptedException {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("test-model", 1)
            .fairQueue(9)
            .quota(Quota.settled().tokensPerMinute(1L << 39))
            .build();
    for (int padding = 0; padding < 3; padding++) {
      int frames = padding;
      Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
      var waiter = blocked(() -> bulkhead.run(REQUEST, _ -> "ran"));

      overflow(160 << 10, () -> below(frames, () -> releaseOnTheWayBack(holder)));

      assertThat(waiter.result()).isEqualTo("ran");
      assertIdle(bulkhead);
    }
  }

  /** Tries with no stack left, and then with one more frame's room each time. */
  @SuppressWarnings("InfiniteRecursion")
  private static void releaseOnTheWayBack(Permit permit) {
    try {
      releaseOnTheWayBack(permit);
    } finally {
      permit.release();
    }
  }
}
