package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.core.MemoryGate.Shortage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.quota.QuotaStats;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Calls, attempts, upstreams, feedback, quotas and a gate, all at once and at random. */
class MixedTrafficTest {
  private static final int SEEDS = Integer.getInteger("seeds", 60);

  /** Seeds that once left a waiter asleep. */
  private static final int[] LOST_A_WAKE_UP = {115, 119, 2822, 5643};

  private static final int STEPS = 200;

  /** Never reached, and never refilled within a run, so it shows all that was charged. */
  private static final long DAILY_TOKENS = 1_000_000_000;

  @ParameterizedTest
  @CsvSource({"false, false", "false, true", "true, false", "true, true"})
  void nobodyIsForgottenAndTheBooksAgree(boolean fair, boolean shared) {
    for (int seed :
        IntStream.concat(IntStream.range(0, SEEDS), IntStream.of(LOST_A_WAKE_UP)).toArray()) {
      try {
        new Run(seed, fair, shared).play();
      } catch (AssertionError | RuntimeException failure) {
        throw new AssertionError("Seed " + seed, failure);
      }
    }
  }

  private static final class Run {
    private final SimulatedTime time = new SimulatedTime();
    private final MemoryGate gate = new MemoryGate(time::execute);
    private final List<CompletableFuture<Admission>> waiting = new ArrayList<>();
    private final List<Permit> running = new ArrayList<>();
    private final SplittableRandom random;
    private final LlmBulkhead bulkhead;
    private final boolean shared;
    private final boolean errors;

    Run(int seed, boolean fair, boolean shared) {
      this.random = new SplittableRandom(seed);
      this.shared = shared;
      this.errors = seed % 2 == 0;
      BulkheadBuilder builder =
          Fixtures.builder(6, time)
              .tokenBudget(2_000)
              .highPriorityReserve(oneOf(0, 200))
              .admissionClass("chat", ClassLimits.none().withSlotFloor(oneOf(0, 2)))
              .admissionClass("bulk", ClassLimits.none().withTenantSlots(oneOf(2, 6)))
              .quota(
                  Quota.settled()
                      .tokensPerDay(DAILY_TOKENS)
                      .limit(Meter.REQUESTS, oneOf(2, 1_000), SECOND));
      builder = fair ? builder.fairQueue(8) : builder.maxQueue(8);
      bulkhead = (shared ? builder.name("mixed").shareLimits(gate) : builder).build();
    }

    @SafeVarargs
    private <T> T oneOf(T... choices) {
      return choices[random.nextInt(choices.length)];
    }

    void play() {
      for (int step = 0; step < STEPS; step++) {
        act();
        if (random.nextInt(3) == 0) {
          catchUp();
          assertTheBooksAgree();
          assertNobodyWasForgotten();
        }
      }
      gate.othersCause(Shortage.NONE);
      if (random.nextInt(4) == 0) {
        bulkhead.close();
      }
      runOut();
      assertIdle(bulkhead);
      assertTheBooksAgree();
      assertThat(time.scheduled()).as("timers").isZero();
      bulkhead.close();
      assertThat(gate.isClosed()).isEqualTo(shared);
    }

    private void act() {
      int roll = random.nextInt(100);
      if (roll < 30) {
        ask(options());
      } else if (roll < 40) {
        withRunning(call -> ask(options().within(call)));
      } else if (roll < 62) {
        withRunning(this::release);
      } else if (roll < 74) {
        withRunning(call -> call.feedback(feedback()));
      } else if (roll < 78) {
        withRunning(call -> call.reportUsage(usage()));
      } else if (roll < 80) {
        withRunning(Permit::abandonBorrowedConcurrency);
      } else if (roll < 83 && !waiting.isEmpty()) {
        waiting.get(random.nextInt(waiting.size())).cancel(false);
      } else if (roll < 87) {
        gate.othersCause(random.nextBoolean() ? Shortage.NONE : oneOf(Shortage.values()));
      } else if (roll < 89) {
        bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(oneOf(3, 6, 9)));
      } else if (roll < 90) {
        catchUp();
        bulkhead.resetQuota();
      } else {
        time.advance(Duration.ofMillis(oneOf(10, 300, 1_100, 5_000)));
      }
    }

    private CallOptions options() {
      return reserving(oneOf(10, 100, 700), 50)
          .withUpstream(oneOf("", "a", "b"))
          .withClass(oneOf("chat", "bulk"))
          .withTenant(oneOf("x", "y"))
          .withPriority(random.nextInt(6) == 0 ? Priority.HIGH : Priority.NORMAL)
          .withMode(random.nextInt(10) == 0 ? Mode.OBSERVE : Mode.ENFORCE)
          .withTimeout(
              random.nextBoolean()
                  ? ChronoUnit.FOREVER.getDuration()
                  : Duration.ofMillis(oneOf(0, 200, 3_000)));
    }

    private Feedback feedback() {
      Feedback limit = Feedback.limit(Meter.INPUT_TOKENS, 6_000, oneOf(0, 500, 6_000));
      return !errors
          ? limit
          : oneOf(
              Feedback.throttled(),
              Feedback.throttled(Duration.ofSeconds(oneOf(1, 20))),
              Feedback.overloaded(),
              Feedback.refused(Feedback.Refused.Cause.TOO_LARGE),
              limit);
    }

    private TokenUsage usage() {
      return TokenUsage.of(random.nextInt(800), random.nextInt(80));
    }

    private void ask(CallOptions options) {
      waiting.add(bulkhead.acquireAsync(REQUEST, options));
      collect();
    }

    private void withRunning(Consumer<Permit> action) {
      collect();
      if (!running.isEmpty()) {
        action.accept(running.get(random.nextInt(running.size())));
      }
    }

    private void release(Permit call) {
      running.remove(call);
      call.release(random.nextBoolean() ? usage() : null);
    }

    private void collect() {
      for (CompletableFuture<Admission> future : waiting) {
        if (future.isDone() && !future.isCancelled() && future.join() instanceof Permit permit) {
          running.add(permit);
        }
      }
      waiting.removeIf(CompletableFuture::isDone);
    }

    private void catchUp() {
      time.runDue();
      collect();
    }

    private void assertTheBooksAgree() {
      BulkheadStats stats = bulkhead.stats();
      assertThat(stats.pending()).as("waiters").isEqualTo(waiting.size());
      if (shared) {
        QuotaStats.Level daily = stats.quota().orElseThrow().level(Meter.TOKENS).orElseThrow();
        assertThat(
                List.of(
                    gate.stats().slotsInUse(),
                    gate.stats().inFlightTokens(),
                    gate.spent().tokens()))
            .as("the store's slots, tokens and spent quota")
            .isEqualTo(
                List.of(
                    (long) stats.slotsInUse(),
                    stats.inFlightTokens(),
                    DAILY_TOKENS - daily.available()));
      }
    }

    /**
     * The same limits again make the bulkhead look at its queue, and that must start nobody. That
     * does not hold for a gate, which takes new limits as a reason to retry. There, {@link #runOut}
     * shows that nobody waits for ever.
     */
    private void assertNobodyWasForgotten() {
      int before = running.size();
      if (!waiting.isEmpty() && !shared) {
        bulkhead.applyLimits(bulkhead.limits().nextRevision());
        catchUp();
        assertThat(running.size() - before).as("waiters that could have started").isZero();
      }
    }

    /** Ends every call as it starts, and lets time pass only as far as some alarm asks. */
    private void runOut() {
      for (catchUp(); !running.isEmpty() || !waiting.isEmpty(); catchUp()) {
        if (running.isEmpty()) {
          time.advance(time.untilNextTask().orElseThrow(() -> new AssertionError("No alarm")));
          assertThat(time.elapsed()).isLessThan(Duration.ofHours(2));
        } else {
          release(running.getFirst());
        }
      }
    }
  }
}
