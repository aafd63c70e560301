package dev.llmbulkhead.micrometer;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.shared.Gate;
import dev.llmbulkhead.shared.SharedState;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.simulator.server.QueueingServer.Work;
import dev.llmbulkhead.simulator.server.SlotServer;
import dev.llmbulkhead.snapshot.Snapshots;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import io.micrometer.core.instrument.MockClock;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class BulkheadMetricsTest {
  private static final LlmRequest REQUEST =
      LlmRequest.builder().user("a secret prompt").maxTokens(50).build();
  private static final CallOptions ACME = CallOptions.defaults().withTenant("acme");

  private static final Prices TWO_A_TOKEN =
      Prices.none().with("m", Price.perMillion(new BigDecimal("2e6"), new BigDecimal("2e6")));

  private final SimulatedTime time = new SimulatedTime();
  private final List<Admission> held = new ArrayList<>();
  private final MockClock clock = new MockClock();
  private final PrometheusMeterRegistry registry =
      new PrometheusMeterRegistry(PrometheusConfig.DEFAULT, new PrometheusRegistry(), clock);

  @Test
  void aScrapeShowsTheFiguresOfStats() {
    LlmBulkhead bulkhead =
        bound(
            builder(3)
                .tokenBudget(1_000)
                .fairQueue(1)
                .quota(Quota.openAi().requestsPerMinute(6_000))
                .admissionClass("chat", ClassLimits.none().withSlotFloor(1))
                .admissionClass("bulk", ClassLimits.none()));
    bulkhead.acquire(REQUEST, ACME).orElseThrow().release(TokenUsage.of(80, 10));
    for (int i = 0; i < 3; i++) {
      held.add(bulkhead.acquire(REQUEST, ACME));
    }
    var _ = bulkhead.acquireAsync(REQUEST, ACME);
    bulkhead.acquire(REQUEST, ACME);
    held.add(bulkhead.acquire(REQUEST, ACME.withMode(Mode.OBSERVE)));

    BulkheadStats stats = bulkhead.stats();
    BulkheadStats.ClassStats chat = stats.classes().get("chat");
    shows("slots_used", stats.slotsInUse(), 3);
    shows("slots_limit", stats.limits().maxConcurrent(), 3);
    shows("calls_running", stats.inFlight(), 3);
    shows("queue_waiting", stats.pending(), 1);
    shows("tokens_held", stats.inFlightTokens(), 450);
    shows("tokens_available", stats.availableTokens(), 550);
    shows("tokens_reserved_total", stats.counters().reservedTokens(), 600);
    shows("tokens_consumed_total", stats.counters().consumedTokens(), 90);
    shows("tokens_refunded_total", stats.counters().refundedTokens(), 60);
    shows("calls_admitted_total", stats.counters().admitted(), 4);
    shows("calls_released_total", stats.counters().released(), 1);
    long refused = stats.counters().rejected(RejectReason.QUEUE_LIMIT);
    shows("calls_rejected_total reason=queue_limit", refused, 1);
    shows(
        "calls_rejected_total reason=timeout", stats.counters().rejected(RejectReason.TIMEOUT), 0);
    shows("calls_bypassed_total reason=concurrency_limit", stats.bypasses().total(), 1);
    shows("bypass_running", stats.bypasses().running(), 1);
    shows("class_slots_used class=chat", chat.use().slotsInUse(), 3);
    shows("class_slots_borrowed class=chat", chat.use().borrowedSlots(), 2);
    shows("class_queue_waiting class=chat", chat.pending(), 1);
    shows(
        "class_calls_rejected_total class=chat reason=queue_limit", chat.counters().rejected(), 1);
    shows("class_slots_used class=bulk", stats.classes().get("bulk").use().slotsInUse(), 0);
    long requestsLeft = stats.quota().orElseThrow().levels().getFirst().available();
    assertThat(scrape())
        .containsEntry("quota_limit meter=requests period=PT1M", 6_000.0)
        .containsEntry("quota_available meter=requests period=PT1M", (double) requestsLeft);
    assertThat(requestsLeft).isBetween(1L, 5_996L);
    assertThat(registry.scrape()).doesNotContain("acme", "secret");
  }

  @Test
  void waitsUsageAndTheEstimatesErrorComeFromEvents() {
    LlmBulkhead bulkhead = bound(builder(1).maxQueue(2));
    Permit first = bulkhead.acquire(REQUEST).orElseThrow();
    var second = bulkhead.acquireAsync(REQUEST, ACME);
    var _ = bulkhead.acquireAsync(REQUEST, ACME.withTimeout(Duration.ofSeconds(2)));
    time.advance(Duration.ofSeconds(3));

    first.release(TokenUsage.of(80, 10).withCache(30, 0));
    time.advance(Duration.ZERO);
    second.join().orElseThrow().release(TokenUsage.of(200, 5));

    assertThat(scrape())
        .containsEntry("wait_seconds_count class=none outcome=admitted", 2.0)
        .containsEntry("wait_seconds_sum class=none outcome=admitted", 3.0)
        .containsEntry("wait_seconds_sum class=none outcome=rejected", 2.0)
        .containsEntry("deciding_seconds_count", 3.0)
        .containsEntry("usage_tokens_total type=input", 280.0)
        .containsEntry("usage_tokens_total type=cache_read", 30.0)
        .containsEntry("estimate_error_sum direction=over", 0.25)
        .containsEntry("estimate_error_sum direction=under", 0.5)
        .doesNotContainKey("tokens_held");
  }

  @Test
  void costIsCountedByClassForBypassedCallsToo() {
    Price price = Price.perMillion(new BigDecimal("250000"), BigDecimal.ZERO);
    LlmBulkhead bulkhead =
        bound(
            builder(1)
                .prices(Prices.none().with("m", price))
                .admissionClass("chat", ClassLimits.none())
                .admissionClass("bulk", ClassLimits.none()));

    Permit admitted = bulkhead.acquire(REQUEST, ACME).orElseThrow();
    bulkhead
        .acquire(REQUEST, ACME.withMode(Mode.OBSERVE))
        .orElseThrow()
        .release(TokenUsage.of(1, 1));
    admitted.release(TokenUsage.of(2, 1));

    assertThat(scrape())
        .containsEntry("cost_total class=chat", 0.75)
        .containsEntry("cost_total class=bulk", 0.0);
  }

  @Test
  void aLearnedRateAndAPauseAppear() {
    LlmBulkhead bulkhead = bound(builder(1));

    try (Permit permit = bulkhead.acquire(REQUEST).orElseThrow()) {
      permit.feedback(Feedback.chargedBy(ChargingRule.OPENAI));
      permit.feedback(Feedback.limit(Meter.TOKENS, 9_000, 8_000).withPeriod(Duration.ofMinutes(1)));
      permit.feedback(Feedback.throttled(Duration.ofSeconds(20)));
    }

    double pause = (double) bulkhead.stats().quota().orElseThrow().pause().toMillis() / 1000;
    assertThat(pause).isGreaterThanOrEqualTo(20);
    assertThat(scrape())
        .containsEntry("quota_limit meter=tokens period=PT1M", 9_000.0)
        .containsEntry("quota_feedback_total kind=throttled", 1.0)
        .containsEntry("quota_pause_seconds", pause);
  }

  @Test
  void followersAreCounted() {
    LlmBulkhead bulkhead = bound(builder(1).deduplicate());
    var work = new CompletableFuture<String>();

    for (int i = 0; i < 3; i++) {
      var _ = bulkhead.run(REQUEST, _ -> work);
    }

    shows("dedup_entries", bulkhead.stats().dedup().entries(), 1);
    shows("dedup_hits_total", bulkhead.stats().dedup().hits(), 2);
  }

  @Test
  void aScrapeTakesOneSnapshotHoweverManyClassesThereAre() {
    var builder = builder(3).tokenBudget(1_000);
    for (int i = 0; i < 100; i++) {
      builder.admissionClass("class " + i, ClassLimits.none());
    }
    LlmBulkhead real = builder.build();
    var snapshots = new AtomicInteger();
    var counting =
        (LlmBulkhead)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {LlmBulkhead.class},
                (_, method, arguments) -> {
                  snapshots.addAndGet(method.getName().equals("stats") ? 1 : 0);
                  return method.invoke(real, arguments);
                });
    BulkheadMetrics.of(counting).bindTo(registry);
    snapshots.set(0);

    registry.scrape();
    registry.scrape();

    assertThat(snapshots).hasValue(2);
  }

  @Test
  void metersThatAreReadOneByOneAreNotStale() {
    LlmBulkhead bulkhead = bound(builder(3));
    assertThat(registry.get("llm.bulkhead.slots.limit").gauge().value()).isEqualTo(3);

    held.add(bulkhead.acquire(REQUEST));
    assertThat(registry.get("llm.bulkhead.slots.used").gauge().value()).isEqualTo(1);

    CompletableFuture.runAsync(
            () -> held.add(bulkhead.acquire(REQUEST)), task -> new Thread(task).start())
        .join();
    clock.addSeconds(1);
    assertThat(registry.get("llm.bulkhead.calls.running").gauge().value()).isEqualTo(2);
  }

  @Test
  @Timeout(30)
  void aPermitThatWasDroppedIsCounted() {
    LlmBulkhead bulkhead = bound(builder(3));
    bulkhead.acquire(REQUEST);

    while (bulkhead.stats().leakedPermits() == 0 && !Thread.currentThread().isInterrupted()) {
      System.gc();
      time.runDue();
    }

    assertThat(scrape()).containsEntry("permits_leaked_total", 1.0);
  }

  @Test
  void theStateOfSharedLimitsIsShown() {
    var known = new Snapshots.SharedStats(SharedState.DISCONNECTED, 3, 7, 900, 2, 5);
    var gate =
        (Gate)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Gate.class},
                (_, method, _) -> method.getName().equals("stats") ? known : null);

    bound(builder(9).name("m").shareLimits((_, _, _) -> gate));

    assertThat(scrape())
        .containsEntry("shared_state state=disconnected", 1.0)
        .containsEntry("shared_state state=connected", 0.0)
        .containsEntry("shared_replicas", 3.0)
        .containsEntry("shared_slots_used", 7.0)
        .containsEntry("shared_tokens_held", 900.0)
        .containsEntry("shared_outages_total", 2.0)
        .containsEntry("shared_admitted_alone_total", 5.0);
  }

  @Test
  void bulkheadsOfDifferentShapesShareARegistryUntilTheyAreUnbound() {
    LlmBulkhead plain = builder(1).name("plain").build();
    LlmBulkhead classed =
        builder(2).name("classed").tokenBudget(9).admissionClass("a", ClassLimits.none()).build();

    try (BulkheadMetrics first = BulkheadMetrics.of(plain);
        BulkheadMetrics second = BulkheadMetrics.of(classed)) {
      first.bindTo(registry);
      first.bindTo(registry);
      second.bindTo(registry);
      plain.acquire(REQUEST).orElseThrow().release();

      assertThat(registry.scrape())
          .contains(
              "llm_bulkhead_slots_limit{bulkhead=\"classed\"} 2",
              "llm_bulkhead_wait_seconds_count{bulkhead=\"classed\",class=\"a\"",
              "llm_bulkhead_deciding_seconds_count{bulkhead=\"plain\"} 1");
    }

    assertThat(registry.getMeters()).isEmpty();
  }

  private BulkheadBuilder builder(int slots) {
    return LlmBulkhead.builder("m", slots).estimator((_, _) -> 100).timeSource(time);
  }

  @Test
  void eachDeploymentHasMetersForAsLongAsItIsThere() {
    LlmBulkhead bulkhead = bound(builder(3).deployment("east", Deployment.of()));
    for (int i = 0; i < 3; i++) {
      try (var failing = bulkhead.acquire(REQUEST, ACME).orElseThrow()) {
        failing.feedback(Feedback.down());
      }
    }
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withDeployment("west", Deployment.of()));
    held.add(bulkhead.acquire(REQUEST, ACME));

    assertThat(scrape())
        .containsEntry("deployment_out deployment=east", 1.0)
        .containsEntry("deployment_started_total deployment=east", 3.0)
        .containsEntry("deployment_failed_total deployment=east", 3.0)
        .containsEntry("deployment_running deployment=east", 0.0)
        .containsEntry("deployment_running deployment=west", 1.0)
        .containsEntry("deployment_out deployment=west", 0.0);

    bulkhead.applyLimits(bulkhead.limits().nextRevision().withoutDeployment("east"));
    assertThat(scrape().keySet())
        .contains("deployment_out deployment=west", "slots_used")
        .noneMatch(series -> series.contains("east"));
  }

  @Test
  void anEstimateIsComparedWithOneAttemptButNotWithTheSumOfSeveral() {
    LlmBulkhead bulkhead = bound(builder(1).tokenBudget(1_000));

    for (int attempts = 1; attempts <= 2; attempts++) {
      try (Permit call = bulkhead.acquire(REQUEST).orElseThrow()) {
        for (int i = 0; i < attempts; i++) {
          bulkhead.acquire(REQUEST, ACME.within(call)).orElseThrow().release(TokenUsage.of(80, 1));
        }
      }
    }

    assertThat(scrape())
        .containsEntry("usage_tokens_total type=input", 240.0)
        .containsEntry("estimate_error_count direction=over", 1.0)
        .containsEntry("estimate_error_count direction=under", 0.0);
  }

  @Test
  void theSlotsAllowedFollowTheAdaptiveLimit() {
    LlmBulkhead bulkhead = bound(builder(500).adaptiveConcurrency().fairQueue(1_000));
    var server = new SlotServer(time, 8, 0, 20);
    for (int i = 0; i < 100; i++) {
      keepCalling(bulkhead, server);
    }

    time.advance(Duration.ofMinutes(2));

    int found = bulkhead.stats().quota().orElseThrow().adaptiveLimit().orElseThrow();
    assertThat(found).isLessThan(100);
    assertThat(scrape()).containsEntry("quota_slots", (double) found);
  }

  private static void keepCalling(LlmBulkhead bulkhead, SlotServer server) {
    var _ =
        bulkhead
            .acquireAsync(REQUEST)
            .thenAccept(
                admission -> {
                  Permit permit = admission.orElseThrow();
                  Runnable end =
                      () -> {
                        permit.release(TokenUsage.of(10, 50));
                        keepCalling(bulkhead, server);
                      };
                  server.submit(
                      new Work(10, 50, () -> permit.reportUsage(TokenUsage.of(0, 1)), end));
                });
  }

  @Test
  void aRefusalNamesWhatHeldItAlsoAfterATimeout() {
    LlmBulkhead bulkhead =
        bound(
            builder(2).fairQueue(5).admissionClass("free", ClassLimits.none().withTenantSlots(1)));
    CallOptions impatient = ACME.withTimeout(Duration.ofSeconds(1));
    held.add(bulkhead.acquire(REQUEST, ACME));
    var _ = bulkhead.acquireAsync(REQUEST, impatient);
    time.advance(Duration.ofSeconds(1));
    held.add(bulkhead.acquire(REQUEST));
    var _ = bulkhead.acquireAsync(REQUEST, impatient.withTenant("globex"));
    time.advance(Duration.ofSeconds(1));
    bulkhead.setMode(Mode.OBSERVE);
    held.add(bulkhead.acquire(REQUEST, ACME.withTenant("globex")));

    String refusals = "refusals_total class=free constraint=%s limit=%s outcome=%s reason=%s";
    assertThat(scrape())
        .containsEntry(refusals.formatted("tenant", "tenant_slots", "rejected", "timeout"), 1.0)
        .containsEntry(refusals.formatted("global", "slots", "rejected", "timeout"), 1.0)
        .containsEntry(refusals.formatted("global", "slots", "bypassed", "concurrency_limit"), 1.0)
        .containsEntry("observing", 1.0);
  }

  @Test
  void eachDeploymentShowsItsQuotaPauseAndCost() {
    LlmBulkhead bulkhead =
        bound(
            builder(2)
                .deployment("east", Deployment.of(Quota.settled().tokensPerMinute(9_000)))
                .deployment("west", Deployment.of().withDraining(true))
                .prices(TWO_A_TOKEN));
    Permit call = bulkhead.acquire(REQUEST).orElseThrow();
    time.advance(Duration.ofSeconds(3));
    call.release(TokenUsage.of(4, 1));
    try (Permit throttled = bulkhead.acquire(REQUEST).orElseThrow()) {
      throttled.feedback(Feedback.throttled(Duration.ofSeconds(7)));
    }

    assertThat(scrape())
        .containsEntry("deployment_quota_limit deployment=east meter=tokens period=PT1M", 9_000.0)
        .containsEntry("deployment_quota_pause_seconds deployment=east", 7.0)
        .containsEntry("deployment_quota_feedback_total deployment=east kind=throttled", 1.0)
        .containsEntry("deployment_cost_total deployment=east", 10.0)
        .containsEntry("deployment_cost_total deployment=west", 0.0)
        .containsEntry("deployment_draining deployment=west", 1.0)
        .containsEntry("running_seconds_sum class=none", 3.0);
  }

  @Test
  void totalAllowancesAreShownAndASilentOrLostStoreHoldsUpNoScrape() {
    UsageStore memory = UsageStore.inMemory();
    var silence = new AtomicReference<CompletableFuture<?>>();
    var store =
        (UsageStore)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {UsageStore.class},
                (_, method, arguments) ->
                    silence.get() != null ? silence.get() : method.invoke(memory, arguments));
    SpendLimit monthly = SpendLimit.perMonth(new BigDecimal("5000"));
    LlmBulkhead bulkhead =
        bound(
            builder(2)
                .prices(TWO_A_TOKEN)
                .usageStore(store)
                .usageName("shared-name")
                .spend(monthly)
                .tenantSpend(monthly));
    bulkhead.acquire(REQUEST, ACME).orElseThrow().release(TokenUsage.of(4, 1));
    String used = "llm.bulkhead.allowance.used";

    awaitGauge(used, 10);
    assertThat(registry.get(used).gauges()).hasSize(1);
    assertThat(registry.get("llm.bulkhead.allowance.limit").gauge().value()).isEqualTo(5_000);

    silence.set(new CompletableFuture<>());
    clock.addSeconds(1);
    assertThat(registry.get(used).gauge().value()).isEqualTo(10);

    silence.get().completeExceptionally(new IllegalStateException("The store is lost"));
    awaitGauge(used, Double.NaN);
  }

  /** The store is read on another thread. */
  private void awaitGauge(String name, double value) {
    while (Double.compare(registry.get(name).gauge().value(), value) != 0) {
      assertThat(Thread.interrupted()).as("the test's timeout").isFalse();
    }
  }

  private LlmBulkhead bound(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    BulkheadMetrics.of(bulkhead).bindTo(registry);
    return bulkhead;
  }

  private void shows(String series, long inStats, long expected) {
    assertThat(inStats).as(series).isEqualTo(expected);
    assertThat(scrape()).containsEntry(series, (double) inStats);
  }

  /** Returns each series, named without the common prefix and tag, as in {@code a_total b=c}. */
  private Map<String, Double> scrape() {
    return registry
        .scrape()
        .lines()
        .filter(line -> line.startsWith("llm_bulkhead_"))
        .map(line -> line.replaceAll("^llm_bulkhead_|\\{bulkhead=\"m\"|\"", "").replace(',', ' '))
        .map(line -> line.split("} ", 2))
        .collect(toMap(parts -> parts[0], parts -> Double.valueOf(parts[1])));
  }
}
