package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.params.ParameterizedTest;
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
}
