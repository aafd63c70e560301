package dev.llmbulkhead.core;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** What the tests of the bulkhead share. */
final class Fixtures {
  static final String PROMPT = "the launch code is 0000";
  static final LlmRequest REQUEST = request(PROMPT);
  static final CallOptions DEFAULTS = CallOptions.defaults();
  static final Duration SECOND = Duration.ofSeconds(1);

  /** Only a test that fails waits this long. The mutation run has many such, and shortens it. */
  private static final long PATIENCE_SECONDS = Long.getLong("patience.seconds", 30);

  private static final List<Object> KEPT = Collections.synchronizedList(new ArrayList<>());

  /** Calls fill the first and go on to the second, so together they limit nothing. */
  static final Map<String, Deployment> SPILLING =
      Map.of(
          "east",
          Deployment.of().withMaxConcurrent(1),
          "west",
          Deployment.of().withTier(1, Duration.ZERO));

  private Fixtures() {}

  /** Keeps a permit, or its future, from being collected and so released while its test goes on. */
  static <T> T keep(T permit) {
    KEPT.add(permit);
    return permit;
  }

  static LlmRequest request(String prompt) {
    return LlmRequest.builder().user(prompt).maxTokens(50).build();
  }

  /** Returns a builder whose estimator counts 100 input tokens for any request. */
  static BulkheadBuilder builder(int maxConcurrent, TimeSource time) {
    return LlmBulkhead.builder("test-model", maxConcurrent)
        .estimator((_, _) -> 100)
        .timeSource(time);
  }

  static CallOptions reserving(long input, long maxOutput) {
    return DEFAULTS.withReservation(Reservation.of(input, maxOutput));
  }

  static Rejection rejection(Admission admission) {
    assertThat(admission).isInstanceOf(Rejection.class);
    return (Rejection) admission;
  }

  /** Returns a list that collects the events of one type from now on. */
  static <T extends BulkheadEvent> List<T> record(LlmBulkhead bulkhead, Class<T> type) {
    var events = new CopyOnWriteArrayList<T>();
    bulkhead.subscribe(type, events::add);
    return events;
  }

  /** Asserts that nothing is held, waiting or being shared. */
  static void assertIdle(LlmBulkhead bulkhead) {
    BulkheadStats stats = bulkhead.stats();
    assertThat(stats.inFlight()).as("calls in flight").isZero();
    assertThat(stats.slotsInUse()).as("slots in use").isZero();
    assertThat(stats.inFlightTokens()).as("tokens held").isZero();
    assertThat(stats.pending()).as("waiters").isZero();
    assertThat(stats.bypasses().running()).as("bypassed calls").isZero();
    assertThat(stats.dedup().entries()).as("dedup entries").isZero();
    assertThat(stats.counters().released()).isEqualTo(stats.counters().admitted());
    for (BulkheadStats.ClassStats each : stats.classes().values()) {
      assertThat(each.use().slotsInUse()).as("slots of a class").isZero();
      assertThat(each.use().tokensHeld()).as("tokens of a class").isZero();
      assertThat(each.pending()).as("waiters of a class").isZero();
    }
  }

  /** Waits for another thread to make {@code condition} true. */
  static void await(BooleanSupplier condition) {
    long deadline = System.nanoTime() + SECONDS.toNanos(PATIENCE_SECONDS);
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - deadline > 0) {
        throw new AssertionError("The condition never came true");
      }
      LockSupport.parkNanos(100_000);
    }
  }

  /** Starts {@code work} on a virtual thread. */
  static <T> Caller<T> start(Callable<T> work) {
    return new Caller<>(work);
  }

  /** Starts {@code work} on a virtual thread, and returns once that blocks. */
  static <T> Caller<T> blocked(Callable<T> work) {
    return start(work).awaitBlocked();
  }

  /** A thread that calls the bulkhead, and how that ended. */
  static final class Caller<T> {
    private final Thread thread;
    private volatile T result;
    private volatile Throwable failure;
    private volatile boolean interrupted;

    private Caller(Callable<T> work) {
      thread =
          Thread.startVirtualThread(
              () -> {
                try {
                  result = work.call();
                } catch (Throwable thrown) {
                  failure = thrown;
                }
                interrupted = Thread.currentThread().isInterrupted();
              });
    }

    Caller<T> awaitBlocked() {
      await(() -> isDone() || thread.getState() == Thread.State.WAITING);
      if (isDone()) {
        throw new AssertionError("The caller did not block, but ended with " + result, failure);
      }
      return this;
    }

    boolean isDone() {
      return !thread.isAlive();
    }

    void interrupt() {
      thread.interrupt();
    }

    T result() {
      await(this::isDone);
      if (failure != null) {
        throw new AssertionError("The caller failed", failure);
      }
      return result;
    }

    Throwable failure() {
      await(this::isDone);
      assertThat(failure).as("the failure of a caller that returned %s", result).isNotNull();
      return failure;
    }

    /** Returns the refusal that the caller returned or threw. */
    Rejection rejection() {
      await(this::isDone);
      return failure instanceof BulkheadRejectedException refused
          ? refused.rejection()
          : Fixtures.rejection(result() instanceof Admission admission ? admission : null);
    }

    /** Returns whether the thread's interrupt flag was set at its end. */
    boolean endedInterrupted() {
      await(this::isDone);
      return interrupted;
    }
  }
}
