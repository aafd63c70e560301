package dev.llmbulkhead.core;

import static dev.llmbulkhead.RejectReason.ABORTED;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.monitor.Counters;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ten thousand virtual threads on the system clock, with interrupts, timeouts and errors. */
@Tag("slow")
class StressTest {
  private static final int THREADS = 10_000;
  private static final int CALLS_EACH = 5;

  private final LongAdder callbacks = new LongAdder();
  private final LongAdder refusals = new LongAdder();
  private final Queue<Throwable> surprises = new ConcurrentLinkedQueue<>();

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void nothingStaysHeldNoLimitIsPassedAndEveryCallCountsOnce(boolean fair)
      throws InterruptedException {
    BulkheadBuilder builder = LlmBulkhead.builder("gpt-4o", 16);
    var watch =
        new LimitWatch(fair ? builder.fairQueue(THREADS / 2) : builder.maxQueue(THREADS / 2));
    LlmBulkhead bulkhead = watch.bulkhead();
    var go = new CompletableFuture<Void>();
    var done = new CountDownLatch(THREADS);
    var random = new SplittableRandom(1);
    var threads = new ArrayList<Thread>();
    for (int i = 0; i < THREADS; i++) {
      SplittableRandom own = random.split();
      threads.add(
          Thread.startVirtualThread(
              () -> {
                go.join();
                for (int call = 0; call < CALLS_EACH; call++) {
                  call(watch, own);
                }
                done.countDown();
              }));
    }

    go.complete(null);
    while (!done.await(1, TimeUnit.MILLISECONDS)) {
      random.ints(10, 0, THREADS).forEach(i -> threads.get(i).interrupt());
      if (watch.isPaused() || random.nextInt(10) == 0) {
        watch.change();
      }
      assertConsistent(bulkhead.stats());
    }

    assertThat(surprises).isEmpty();
    watch.assertNoLimitWasPassed();
    assertIdle(bulkhead);
    Counters counters = bulkhead.stats().counters();
    assertThat(counters.admitted()).isPositive().isEqualTo(callbacks.sum());
    assertThat(counters.rejected()).isEqualTo(refusals.sum());
    assertThat(counters.admitted() + counters.rejected()).isEqualTo(THREADS * CALLS_EACH);
    assertThat(counters.rejected(ABORTED)).isPositive();
  }

  private static void assertConsistent(BulkheadStats stats) {
    var classes = stats.classes().values();
    assertThat(stats.counters().admitted() - stats.counters().released())
        .isEqualTo(stats.inFlight());
    assertThat(classes.stream().mapToInt(BulkheadStats.ClassStats::pending).sum())
        .isEqualTo(stats.pending());
    assertThat(classes.stream().mapToLong(each -> each.use().tokensHeld()).sum())
        .isEqualTo(stats.inFlightTokens());
  }

  private void call(LimitWatch watch, SplittableRandom random) {
    CallOptions options =
        reserving(random.nextInt(100), 50)
            .withClass(random.nextInt(4) == 0 ? "bulk" : "chat")
            .withTenant("tenant " + random.nextInt(50))
            .withPriority(random.nextInt(8) == 0 ? Priority.HIGH : Priority.NORMAL);
    if (random.nextBoolean()) {
      options = options.withTimeout(Duration.ofMillis(random.nextInt(20)));
    }
    try {
      watch
          .bulkhead()
          .run(
              REQUEST,
              options,
              call -> {
                callbacks.increment();
                watch.count(call, () -> LockSupport.parkNanos(random.nextInt(50_000)));
                call.reportUsage(TokenUsage.of(random.nextInt(150), random.nextInt(80)));
                if (random.nextInt(10) == 0) {
                  throw new StackOverflowError("injected");
                }
                return null;
              });
    } catch (BulkheadRejectedException refused) {
      refusals.increment();
      if (refused.reason() == ABORTED && !Thread.currentThread().isInterrupted()) {
        surprises.add(new AssertionError("The interrupt flag was cleared"));
      }
    } catch (StackOverflowError injected) {
      // The capacity must come back all the same.
    } catch (Throwable thrown) {
      surprises.add(thrown);
    }
    Thread.interrupted();
  }

  @Test
  void threadsThatWaitForTheLockAreParked() throws InterruptedException {
    var entered = new CountDownLatch(1);
    var leave = new CompletableFuture<Long>();
    var stalls = new AtomicBoolean();
    var stalling =
        new TimeSource() {
          @Override
          public long nanoTime() {
            if (!stalls.get()) {
              return 0;
            }
            entered.countDown();
            return leave.join();
          }

          @Override
          public Registration schedule(long delayNanos, Runnable task) {
            return () -> {};
          }
        };
    LlmBulkhead held = Fixtures.builder(1, stalling).quota(Quota.settled()).build();
    stalls.set(true);
    Thread holder = Thread.ofPlatform().start(held::stats);
    entered.await();

    var callers = Stream.generate(() -> Thread.ofPlatform().start(held::limits)).limit(20).toList();

    Fixtures.await(
        () -> callers.stream().allMatch(each -> each.getState() == Thread.State.BLOCKED));
    leave.complete(0L);
    holder.join();
  }
}
