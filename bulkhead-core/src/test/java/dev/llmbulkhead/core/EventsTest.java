package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.PROMPT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.assertIdle;
import static dev.llmbulkhead.core.Fixtures.blocked;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.record;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static dev.llmbulkhead.core.Fixtures.reserving;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.Deduplication;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.UsageReport;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.snapshot.EventRecords;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import org.junit.jupiter.api.Test;

/** Listeners, statistics, and the failures of users' hooks. */
class EventsTest {
  private final SimulatedTime time = new SimulatedTime();
  private final LlmBulkhead bulkhead =
      Fixtures.builder(1, time).maxQueue(1).tokenBudget(1_000).build();

  @Test
  void aCallsEventsCarryItsFactsAndArriveOnItsThread() {
    var threads = new HashSet<Thread>();
    var events = record(bulkhead, BulkheadEvent.class);
    bulkhead.subscribe(_ -> threads.add(Thread.currentThread()));
    TokenUsage usage = TokenUsage.of(80, 10);

    Permit permit = keep(bulkhead.acquire(REQUEST).orElseThrow());
    UsageReport report = permit.reportUsage(usage);
    permit.reportUsage(usage);
    permit.release(usage);

    assertThat(events)
        .containsExactly(
            new EventRecords.Admitted(permit, Duration.ZERO, Duration.ZERO),
            new EventRecords.UsageReported(permit, usage, report),
            new EventRecords.Released(
                permit,
                Optional.of(usage),
                true,
                1,
                130,
                40,
                Duration.ZERO,
                usage,
                Optional.empty()));
    assertThat(threads).containsExactly(Thread.currentThread());
  }

  @Test
  void theTimeSpentDecidingIsKeptApartFromTheTimeQueued() {
    Duration estimating = Duration.ofMillis(3);
    LlmBulkhead slow =
        Fixtures.builder(1, time)
            .maxQueue(2)
            .tokenBudget(1_000)
            .estimator(
                (_, _) -> {
                  time.advance(estimating);
                  return 100;
                })
            .build();
    var admitted = record(slow, BulkheadEvent.Admitted.class);
    var rejected = record(slow, BulkheadEvent.Rejected.class);
    Permit holder = keep(slow.acquire(REQUEST).orElseThrow());

    CallOptions brief = DEFAULTS.withTimeout(SECOND);
    var refused = keep(slow.acquireAsync(REQUEST, brief));
    time.advance(SECOND);
    var granted = blocked(() -> slow.acquire(REQUEST));
    time.advance(SECOND);
    holder.release();

    assertThat(rejected)
        .containsExactly(
            new EventRecords.Rejected(
                REQUEST, brief, rejection(refused.resultNow()), estimating, SECOND));
    Permit second = granted.result().orElseThrow();
    assertThat(admitted)
        .containsExactly(
            new EventRecords.Admitted(holder, estimating, Duration.ZERO),
            new EventRecords.Admitted(second, estimating, SECOND));
  }

  @Test
  void aHandleEndsItsOwnSubscriptionOnly() {
    var heard = new AtomicInteger();
    Consumer<BulkheadEvent> listener = _ -> heard.incrementAndGet();
    Registration first = bulkhead.subscribe(listener);
    Registration second = bulkhead.subscribe(listener);

    first.close();
    first.close();
    bulkhead.run(REQUEST, _ -> 1);
    second.close();
    bulkhead.run(REQUEST, _ -> 1);

    assertThat(heard).hasValue(2);
  }

  @Test
  void aListenerThatBlocksHoldsUpNobodyElse() {
    Permit holder = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var stuck = new CompletableFuture<Void>();
    bulkhead.subscribe(
        BulkheadEvent.Released.class,
        event -> {
          if (event.call().equals(holder)) {
            stuck.join();
          }
        });
    var waiter = blocked(() -> bulkhead.run(REQUEST, _ -> "ran"));

    var releaser = blocked(holder::release);

    assertThat(waiter.result()).isEqualTo("ran");
    assertIdle(bulkhead);
    stuck.complete(null);
    assertThat(releaser.result()).isZero();
  }

  @Test
  void aThreadThatIsDeliveringAlsoDeliversTheNewerEventsOfThatCall() {
    Permit permit = keep(bulkhead.acquire(REQUEST).orElseThrow());
    var stuck = new CompletableFuture<Void>();
    bulkhead.subscribe(_ -> stuck.join());
    var events = record(bulkhead, BulkheadEvent.class);
    var reporter = blocked(() -> permit.reportUsage(TokenUsage.of(1, 1)));

    permit.release();
    assertThat(events).isEmpty();
    stuck.complete(null);

    assertThat(reporter.result().sequence()).isEqualTo(1);
    assertThat(events)
        .hasExactlyElementsOfTypes(EventRecords.UsageReported.class, EventRecords.Released.class);
  }

  @Test
  void listenersMayCallTheBulkheadAndStillHearInOrder() {
    Permit permit = keep(bulkhead.acquire(REQUEST).orElseThrow());
    bulkhead.subscribe(BulkheadEvent.UsageReported.class, _ -> permit.release());
    var events = record(bulkhead, BulkheadEvent.class);

    permit.reportUsage(TokenUsage.of(1, 1));

    assertThat(events)
        .hasExactlyElementsOfTypes(EventRecords.UsageReported.class, EventRecords.Released.class);
    assertIdle(bulkhead);
  }

  @Test
  void hooksThatThrowAreCountedAndLoggedWithoutThePromptAndNeverFailTheCall() {
    LlmBulkhead faulty =
        Fixtures.builder(1, time)
            .name("faulty")
            .deduplicate(Deduplication.defaults().withKey(_ -> fail()))
            .build();
    faulty.subscribe(_ -> fail());
    var later = record(faulty, BulkheadEvent.class);

    List<String> log =
        logOf(
            () ->
                assertThat(
                        faulty.<String, RuntimeException>run(
                            REQUEST, DEFAULTS, _ -> "ran", _ -> TokenUsage.of(fail().length(), 0)))
                    .isEqualTo("ran"));

    assertThat(later).hasSize(2);
    assertThat(faulty.stats().hookErrors()).isEqualTo(4);
    assertThat(log).hasSize(4).allMatch(line -> line.contains("faulty") && !line.contains(PROMPT));
    assertThat(String.join("", log)).contains("key function", "listener", "usage reader");
    assertIdle(faulty);
  }

  private static String fail() {
    throw new AssertionError(PROMPT);
  }

  private static List<String> logOf(Runnable action) {
    var lines = new ArrayList<String>();
    Logger logger = Logger.getLogger("dev.llmbulkhead");
    logger.setFilter(
        entry -> {
          lines.add(new SimpleFormatter().format(entry));
          return false;
        });
    try {
      action.run();
    } finally {
      logger.setFilter(null);
    }
    return lines;
  }

  @Test
  void aSnapshotNeverChanges() {
    BulkheadStats before = bulkhead.stats();
    String printed = before.toString();

    keep(bulkhead.acquire(REQUEST).orElseThrow());
    keep(bulkhead.acquire(REQUEST, reserving(5_000, 0)));

    assertThat(before).hasToString(printed).isNotEqualTo(bulkhead.stats());
    assertThat(before.quota()).isEmpty();
    assertThat(before.classes()).isUnmodifiable();
    assertThat(before.counters().rejectedByReason()).isUnmodifiable();
  }

  @Test
  void nothingThatIsPrintedShowsThePrompt() {
    var events = record(bulkhead, BulkheadEvent.class);

    bulkhead.run(REQUEST, call -> call.reportUsage(TokenUsage.of(1, 1)));
    bulkhead.run(REQUEST, reserving(5_000, 0).withMode(Mode.OBSERVE), _ -> 1);
    keep(bulkhead.acquire(REQUEST, reserving(5_000, 0)));

    assertThat(events).hasSize(6);
    assertThat(
            events
                + " "
                + bulkhead
                + bulkhead.stats()
                + bulkhead.batch(List.of(PROMPT), Fixtures::request))
        .doesNotContain(PROMPT);
  }
}
