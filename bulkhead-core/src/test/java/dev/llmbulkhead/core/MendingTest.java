package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.UsageStore;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** An error can cut any step short. Here it comes from the clock, at each reading in turn. */
class MendingTest {
  private static final class FailingClock implements TimeSource {
    final SimulatedTime time = new SimulatedTime();
    int readingsLeft = Integer.MAX_VALUE;

    @Override
    public long nanoTime() {
      if (readingsLeft-- == 0) {
        throw new StackOverflowError();
      }
      return time.nanoTime();
    }

    @Override
    public Registration schedule(long delay, Runnable action) {
      return time.schedule(delay, action);
    }

    @Override
    public void execute(Runnable action) {
      time.execute(action);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theWaitersAreStillServedOrTimedOutAndNothingIsLeft(boolean fair) {
    int reading = 0;
    while (isCutShortAt(reading, fair)) {
      reading++;
    }
    assertThat(reading).isGreaterThan(5);
  }

  private static boolean isCutShortAt(int reading, boolean fair) {
    var clock = new FailingClock();
    BulkheadBuilder builder =
        Fixtures.builder(1, clock)
            .admissionClass("all", ClassLimits.none())
            .quota(Quota.settled().tokensPerMinute(100_000))
            .queueTimeout(SECOND);
    LlmBulkhead bulkhead = (fair ? builder.fairQueue(5) : builder.maxQueue(5)).build();
    Permit holder = bulkhead.acquire(REQUEST).orElseThrow();
    CompletableFuture<Admission> first = bulkhead.acquireAsync(REQUEST, DEFAULTS);
    CompletableFuture<Admission> second = bulkhead.acquireAsync(REQUEST, DEFAULTS);

    clock.readingsLeft = reading;
    try {
      var _ = bulkhead.acquireAsync(REQUEST, DEFAULTS);
      var _ = bulkhead.stats();
      var _ = bulkhead.wouldAdmit(REQUEST, DEFAULTS);
      bulkhead.applyLimits(bulkhead.limits().nextRevision());
    } catch (StackOverflowError expected) {
      // Its caller hears of it. The others must not.
    }
    holder.release();
    boolean cutShort = clock.readingsLeft < 0;
    clock.readingsLeft = Integer.MAX_VALUE;

    assertThat(bulkhead.stats().inFlight()).as("cut short at reading %s", reading).isEqualTo(1);
    clock.time.advance(SECOND);
    assertThat(rejection(second.resultNow()).reason()).isEqualTo(RejectReason.TIMEOUT);
    first.resultNow().orElseThrow().release();
    assertIdle(bulkhead);
    return cutShort;
  }

  /** The calls are queued, parked for their allowance, being confirmed, or attempts of others. */
  @ParameterizedTest
  @CsvSource({"false, false", "false, true", "true, false", "true, true"})
  void nothingIsLeftAtAGateOrOnAnAllowance(boolean shared, boolean remoteStore) {
    int reading = 0;
    while (isTrafficCutShortAt(reading, shared, remoteStore)) {
      reading++;
    }
    assertThat(reading).isGreaterThan(10);
  }

  private static boolean isTrafficCutShortAt(int reading, boolean shared, boolean remoteStore) {
    var clock = new FailingClock();
    var gate = new MemoryGate(clock::execute);
    BulkheadBuilder builder =
        Fixtures.builder(2, clock)
            .name("mended")
            .quota(Quota.settled().tokensPerMinute(100_000))
            .tenantQuota(Quota.settled().tokensPerDay(1_000))
            .usageStore(remoteStore ? new RemoteStore(clock::execute) : UsageStore.inMemory())
            .fairQueue(9)
            .queueTimeout(SECOND);
    LlmBulkhead bulkhead = (shared ? builder.shareLimits(gate) : builder).build();
    List<CompletableFuture<Admission>> calls = new ArrayList<>();
    Consumer<CallOptions> ask = options -> calls.add(bulkhead.acquireAsync(REQUEST, options));
    CallOptions large = reserving(600, 0).withTenant("a");
    ask.accept(large);
    clock.time.runDue();
    Permit holder = calls.getFirst().resultNow().orElseThrow();

    clock.readingsLeft = reading;
    List<Runnable> steps =
        List.of(
            () -> ask.accept(large),
            () -> ask.accept(large.withTenant("b")),
            () -> ask.accept(large.withTenant("c")),
            () -> ask.accept(reserving(10, 0).within(holder)),
            clock.time::runDue,
            () -> releaseGranted(calls),
            bulkhead::stats,
            clock.time::runDue);
    for (Runnable step : steps) {
      try {
        step.run();
      } catch (StackOverflowError expected) {
        // Its caller hears of it. The others must not.
      }
    }
    boolean cutShort = clock.readingsLeft < 0;
    clock.readingsLeft = Integer.MAX_VALUE;

    var _ = bulkhead.stats();
    for (int second = 0; second < 3; second++) {
      clock.time.advance(SECOND);
      releaseGranted(calls);
    }
    assertThat(calls).as("cut short at reading %s", reading).allMatch(Future::isDone);
    assertIdle(bulkhead);
    assertThat(gate.stats().slotsInUse()).as("cut short at reading %s", reading).isZero();
    for (String tenant : List.of("a", "b", "c")) {
      ask.accept(reserving(990, 0).withTenant(tenant).withTimeout(Duration.ZERO));
      clock.time.runDue();
      assertThat(calls.getLast().resultNow())
          .as("tenant %s, cut short at reading %s", tenant, reading)
          .isInstanceOf(Permit.class);
      releaseGranted(calls);
    }
    return cutShort;
  }

  private static void releaseGranted(List<CompletableFuture<Admission>> calls) {
    for (CompletableFuture<Admission> call : calls) {
      if (call.state() == Future.State.SUCCESS && call.resultNow() instanceof Permit permit) {
        permit.release(TokenUsage.of(1, 0));
      }
    }
  }
}
