package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.await;
import static dev.llmbulkhead.core.Fixtures.start;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.HotSpotDiagnosticMXBean;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.DrainResult;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.core.Fixtures.Caller;
import dev.llmbulkhead.core.MemoryGate.Shortage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowances;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.lang.management.MemoryType;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.logging.Logger;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Mixes every feature with injected faults, on default and fair bulkheads in turn, two of which
 * share their limits, and one with deployments and allowances. The build runs it briefly, and the
 * soak profile at full length.
 *
 * <p>Twenty virtual threads share the operations, in a 128 MB heap. Fifteen rounds go through a
 * default and a fair bulkhead, each without and with a gate in memory, and one with deployments and
 * an allowance. An operation is a {@code run}, a {@code runAsync}, an {@code acquire}, a future, a
 * stage, a stream, a retry, a shared call, a deadline or a small batch. Meanwhile the limits
 * change, the quota is reset, upstreams answer with 429s, overloads and spent limits, and other
 * replicas take the gate's capacity. Threads are interrupted, callbacks and listeners throw {@code
 * Error}s, and streams and permits are dropped.
 *
 * <p>The soak prints its counts and the heap after each round. It passes if:
 *
 * <ul>
 *   <li>nothing is held after any round, in the bulkhead or its gate;
 *   <li>without a gate, the callbacks never counted more calls or tokens than the limits allowed
 *       since their grant;
 *   <li>no thread of the library is left, apart from the one virtual thread in a JVM that releases
 *       dropped streams and permits;
 *   <li>the lowest heap of the last four rounds is less than 1 MB above that of four earlier ones.
 * </ul>
 */
@Tag("slow")
class SoakTest {
  private static final long OPERATIONS = Long.getLong("soak.operations", 100_000);
  private static final int ROUNDS = 15;
  private static final int WORKERS = 20;

  /** A byte kept for each operation of the full soak would be many times this. */
  private static final long HEAP_NOISE = 1 << 20;

  private final SplittableRandom random = new SplittableRandom(1);
  private final Logger log = Logger.getLogger("dev.llmbulkhead");

  private final List<MemoryGate> gates =
      List.of(new MemoryGate(Runnable::run), new MemoryGate(Thread::startVirtualThread));

  @TempDir Path directory;

  @Test
  void nothingIsHeldNoLimitIsPassedNoThreadIsLeftAndTheHeapIsFlat() throws Exception {
    Set<String> threadsBefore = libraryThreads();
    List<LimitWatch> watches =
        List.of(
            new LimitWatch(settings().maxQueue(WORKERS / 2)),
            new LimitWatch(settings().fairQueue(WORKERS / 2).quota(LimitWatch.LOOSE_QUOTA)),
            new LimitWatch(routed()),
            new LimitWatch(settings().maxQueue(WORKERS / 2).shareLimits(gates.get(0))),
            new LimitWatch(
                settings()
                    .fairQueue(WORKERS / 2)
                    .quota(LimitWatch.LOOSE_QUOTA)
                    .shareLimits(gates.get(1))));
    var heap = new long[ROUNDS];
    log.setFilter(_ -> false);
    try {
      for (int round = 0; round < ROUNDS; round++) {
        LimitWatch watch = watches.get(round % watches.size());
        soak(watch, OPERATIONS / ROUNDS);
        heap[round] = heapOnceIdle(watch.bulkhead());
        await(() -> gates.stream().allMatch(SoakTest::holdsNothing));
      }
    } finally {
      log.setFilter(null);
    }

    // A shared call is booked under one revision and may be confirmed under the next.
    watches.subList(0, 3).forEach(LimitWatch::assertNoLimitWasPassed);
    LlmBulkhead routed = watches.get(2).bulkhead();
    assertThat(routed.stats().deployments().values())
        .allMatch(each -> each.started() > 0 && each.inFlight() == 0);
    assertThat(routed.usage().balances(Account.bulkhead("soak")).getFirst().held()).isZero();
    await(() -> threadsBefore.containsAll(libraryThreads()));
    watches.forEach(watch -> System.out.println(summary(watch.bulkhead().stats())));
    System.out.println(
        "Heap after each round, in KB: "
            + Arrays.stream(heap).map(bytes -> bytes >> 10).boxed().toList());
    assertThat(leastOfFour(heap, ROUNDS - 4)).isLessThan(leastOfFour(heap, 6) + HEAP_NOISE);
  }

  private static boolean holdsNothing(MemoryGate gate) {
    return gate.stats().slotsInUse() == 0 && gate.stats().inFlightTokens() == 0;
  }

  /** The serial collector leaves some garbage in place, except in every fourth full collection. */
  private static long leastOfFour(long[] heap, int from) {
    return Arrays.stream(heap, from, from + 4).min().orElseThrow();
  }

  private static BulkheadBuilder settings() {
    return LlmBulkhead.builder("gpt-4o", 16)
        .name("soak")
        .queueTimeout(Duration.ofMillis(50))
        .deduplicate();
  }

  private static BulkheadBuilder routed() {
    Deployment small = Deployment.of().withMaxConcurrent(4);
    return settings()
        .fairQueue(WORKERS / 2)
        .deployment("east", small.withQuota(LimitWatch.LOOSE_QUOTA))
        .deployment("west", small)
        .deployment("spare", Deployment.of().withTier(1, Duration.ofMillis(1)))
        .allowances(
            Allowances.none()
                .withQuota(Quota.settled().limit(Meter.TOKENS, 20_000, Duration.ofMillis(1))));
  }

  /**
   * Runs the workers, while this thread interrupts them and changes the limits and the listeners,
   * resets the quota, and plays the other replicas.
   */
  private void soak(LimitWatch watch, long operations) throws InterruptedException {
    var done = new CountDownLatch(WORKERS);
    var workers = new ArrayList<Caller<Object>>();
    for (int i = 0; i < WORKERS; i++) {
      var worker = new SoakWorker(watch, random.split(), i == 0);
      workers.add(start(() -> operate(worker, operations / WORKERS, done)));
    }
    Registration listener = () -> {};
    while (!done.await(1, TimeUnit.MILLISECONDS)) {
      workers.get(random.nextInt(WORKERS)).interrupt();
      if (watch.isPaused() || random.nextInt(5) == 0) {
        watch.change();
      }
      if (random.nextInt(20) == 0) {
        watch.bulkhead().resetQuota();
      }
      gates.forEach(this::playOtherReplicas);
      listener.close();
      if (random.nextInt(10) == 0) {
        listener = watch.bulkhead().subscribe(SoakTest::listenBadly);
      }
    }
    listener.close();
    workers.forEach(Caller::result);
  }

  private void playOtherReplicas(MemoryGate gate) {
    Shortage[] shortages = Shortage.values();
    int roll = random.nextInt(40);
    gate.othersCause(roll < shortages.length ? shortages[roll] : Shortage.NONE);
    if (roll == 0) {
      gate.listener().paused("", Duration.ofMillis(2));
    }
  }

  private static Object operate(SoakWorker worker, long operations, CountDownLatch done) {
    try {
      for (long i = 0; i < operations; i++) {
        try {
          worker.operate();
        } catch (InterruptedException e) {
          assertThat(Thread.currentThread().isInterrupted()).isTrue();
        }
        Thread.interrupted();
      }
      return null;
    } finally {
      done.countDown();
    }
  }

  private static void listenBadly(BulkheadEvent event) {
    if (event instanceof BulkheadEvent.SlotAbandoned || event instanceof BulkheadEvent.Rejected) {
      throw new SoakWorker.Fault();
    }
  }

  private static long heapOnceIdle(LlmBulkhead bulkhead) throws InterruptedException {
    // The collection releases the streams and permits that were dropped.
    System.gc();
    assertThat(bulkhead.drain(Duration.ofSeconds(30))).isEqualTo(new DrainResult(true, 0, 0));
    assertIdle(bulkhead);
    return ManagementFactory.getMemoryPoolMXBeans().stream()
        .filter(pool -> pool.getType() == MemoryType.HEAP)
        .mapToLong(pool -> pool.getCollectionUsage().getUsed())
        .sum();
  }

  /** Returns the library's threads, virtual ones included, apart from the JVM's one cleaner. */
  private Set<String> libraryThreads() {
    Path dump = directory.resolve("threads");
    try {
      Files.deleteIfExists(dump);
      ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
          .dumpThreads(dump.toString(), HotSpotDiagnosticMXBean.ThreadDumpFormat.TEXT_PLAIN);
      return Pattern.compile("#\\d+ \"llm-bulkhead-(?!cleaner)\\w+")
          .matcher(Files.readString(dump))
          .results()
          .map(MatchResult::group)
          .collect(Collectors.toSet());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static String summary(BulkheadStats stats) {
    return "%d admitted, %d bypassed, %d shared, refused %s, abandoned %s, %d streams and %d permits dropped, %d hook errors"
        .formatted(
            stats.counters().admitted(),
            stats.bypasses().total(),
            stats.dedup().hits(),
            stats.counters().rejectedByReason(),
            stats.counters().abandonedByCause(),
            stats.leakedStreams(),
            stats.leakedPermits(),
            stats.hookErrors());
  }
}
