package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.DEFAULTS;
import static dev.llmbulkhead.core.Fixtures.PROMPT;
import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.SECOND;
import static dev.llmbulkhead.core.Fixtures.keep;
import static dev.llmbulkhead.core.Fixtures.rejection;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Unit;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What an operator reads in the log and in the explanation, and the switch of the mode. */
class OperatorTest {
  private static final Duration MINUTE = Duration.ofMinutes(1);
  private static final List<Logger> LOGGERS =
      List.of(
          Logger.getLogger("dev.llmbulkhead.refusals"),
          Logger.getLogger("dev.llmbulkhead.changes"));

  private final SimulatedTime time = new SimulatedTime();
  private final List<String> log = new CopyOnWriteArrayList<>();
  private final BulkheadBuilder builder = Fixtures.builder(4, time).name("chat");

  @BeforeEach
  void listen() {
    for (Logger logger : LOGGERS) {
      logger.setLevel(Level.ALL);
      logger.setFilter(entry -> !log.add(entry.getLevel() + " " + entry.getMessage()));
    }
  }

  @AfterEach
  void stopListening() {
    for (Logger logger : LOGGERS) {
      logger.setLevel(Level.OFF);
      logger.setFilter(null);
    }
  }

  private static CallOptions of(String tenant) {
    return DEFAULTS.withTenant(tenant);
  }

  private LlmBulkhead withOneSlotEach() {
    return builder.admissionClass("free", ClassLimits.none().withTenantSlots(1)).build();
  }

  @Test
  void aStormIsOneLineAMinuteForEachLimitWithNoTenantOrPrompt() {
    LlmBulkhead bulkhead = withOneSlotEach();
    for (int i = 0; i < 1_000; i++) {
      keep(bulkhead.acquire(REQUEST, of("sk-secret")));
    }
    for (int i = 0; i < 10; i++) {
      keep(bulkhead.acquire(REQUEST, of("sk-" + i)));
    }
    time.advance(MINUTE.minusNanos(1));
    rejection(bulkhead.acquire(REQUEST, of("sk-secret")));
    assertThat(log).hasSize(2);
    time.advance(Duration.ofNanos(1));
    rejection(bulkhead.acquire(REQUEST, of("sk-secret")));

    assertThat(log).hasSize(3);
    assertThat(log.get(0))
        .startsWith("WARNING Bulkhead 'chat' refused")
        .endsWith("[limit=tenant_slots]");
    assertThat(log.get(1)).endsWith("4 of 4 slots in use. [limit=slots]");
    assertThat(log.get(2)).endsWith("[limit=tenant_slots] 999 more like it were not logged.");
    assertThat(log.toString()).doesNotContain("sk-", PROMPT);
  }

  @Test
  void aTimeoutIsLoggedButNotAPreview() {
    builder.fairQueue(5).queueTimeout(SECOND);
    LlmBulkhead bulkhead = withOneSlotEach();
    keep(bulkhead.acquire(REQUEST));
    assertThat(bulkhead.wouldAdmit(REQUEST, DEFAULTS.withTimeout(Duration.ZERO)).rejection())
        .isPresent();
    var _ = keep(bulkhead.acquireAsync(REQUEST));
    assertThat(log).isEmpty();
    time.advance(SECOND);

    assertThat(log).singleElement().asString().contains("(timeout)", "[limit=tenant_slots]");
  }

  @Test
  void aLoggerThatThrowsChangesNoVerdict() {
    LOGGERS
        .getFirst()
        .setFilter(
            _ -> {
              throw new IllegalStateException();
            });
    LlmBulkhead bulkhead = Fixtures.builder(0, time).build();

    assertThat(rejection(bulkhead.acquire(REQUEST)).reason())
        .isEqualTo(RejectReason.CONCURRENCY_LIMIT);
  }

  @Test
  void changesSayWhatChangedAndNameNoTenant() {
    Quota quota = Quota.settled().tokensPerMinute(1_000);
    LlmBulkhead bulkhead =
        builder.deployment("east", Deployment.of(quota)).tenantQuota(quota).build();
    var limits = bulkhead.limits();
    bulkhead.applyLimits(
        limits
            .nextRevision()
            .withMaxConcurrent(8)
            .withDeployment("east", Deployment.of(quota.tokensPerMinute(2_000)))
            .withAllowances(limits.allowances().withTenantQuota("sk-secret", quota)));
    assertThat(bulkhead.applyLimits(limits)).isFalse();
    bulkhead.usage().grant(Account.tenant("sk-secret"), Unit.TOKENS, BigDecimal.TEN);
    bulkhead.setMode(Mode.OBSERVE);
    bulkhead.setMode(Mode.OBSERVE);

    assertThat(log)
        .containsExactly(
            "INFO Bulkhead 'chat' now has revision 1 of its limits: maxConcurrent from 4 to 8;"
                + " deployment 'east' quota from [1000 tokens per minute] to [2000 tokens per"
                + " minute]; the allowances of single tenants.",
            "INFO Bulkhead 'chat' changed the allowances of a tenant: a grant of 10 in tokens.",
            "INFO Bulkhead 'chat' now only observes its limits.");
  }

  @Test
  void aControllerThatKeepsChangingTheBudgetDoesNotFloodTheLog() {
    LlmBulkhead bulkhead = builder.tokenBudget(1).build();
    for (int i = 0; i <= 60; i++) {
      bulkhead.setBudget(100 + i);
      time.advance(SECOND);
    }

    assertThat(log).hasSize(11);
    assertThat(log.getLast()).endsWith("from 159 to 160. 50 earlier changes were not logged.");
  }

  @Test
  void theModeSwitchesBothWaysAndSparesCallsWithTheirOwn() {
    builder.fairQueue(5);
    LlmBulkhead bulkhead = withOneSlotEach();
    Permit first = bulkhead.acquire(REQUEST).orElseThrow();
    var enforced = keep(bulkhead.acquireAsync(REQUEST, DEFAULTS.withMode(Mode.ENFORCE)));

    bulkhead.setMode(Mode.OBSERVE);
    Permit bypassed = bulkhead.acquire(REQUEST).orElseThrow();
    assertThat(bulkhead.mode()).isEqualTo(Mode.OBSERVE);
    assertThat(log.getLast()).startsWith("INFO Observe mode let a call run");
    assertThat(bulkhead.explain())
        .contains("only observes", "(only observed", "1 call beyond the limits");

    bulkhead.setMode(Mode.ENFORCE);
    rejection(bulkhead.acquire(REQUEST, DEFAULTS.withTimeout(Duration.ZERO)));
    bypassed.release();
    time.runDue();
    assertThat(enforced).isNotDone();
    first.release();
    time.runDue();
    enforced.resultNow().orElseThrow().release();
    Fixtures.assertIdle(bulkhead);
  }

  @Test
  void theExplanationSaysWhatBindsWhoWaitsWhoUsesMostAndWhatWasLearned() {
    builder.fairQueue(20).tokenBudget(1_000).quota(Quota.settled().requestsPerMinute(600));
    builder.tenantQuota(Quota.settled().tokensPerMinute(5_000));
    LlmBulkhead bulkhead = withOneSlotEach();
    for (String tenant : List.of("acme", "acme", "beta")) {
      Permit permit = bulkhead.acquire(REQUEST, of(tenant)).orElseThrow();
      permit.feedback(Feedback.limit(Meter.TOKENS, 60_000, 59_000));
      permit.release(TokenUsage.of(100, 20));
    }
    keep(bulkhead.acquire(REQUEST, of("acme")));
    var _ = keep(bulkhead.acquireAsync(REQUEST, of("acme").withTimeout(SECOND)));
    var _ = keep(bulkhead.acquireAsync(REQUEST, of("acme")));
    var _ = keep(bulkhead.acquireAsync(REQUEST, of("acme")));
    time.advance(Duration.ofSeconds(3));

    assertThat(bulkhead.explain())
        .isEqualTo(
            """
            Bulkhead 'chat' enforces revision 0 of its limits.
            What binds: the tenant's cap on slots, which has held the oldest of 2 waiting calls for 3.0 s.

            In use:
              1 of 4 slots
              2 of 20 places in the queue
              150 of the budget's 1000 tokens
              a quota of 600 requests per minute, with 600 available
              class 'free': 1 slot, 150 tokens

            Waiting:
              2 calls of tenant 'acme' in class 'free', for up to 3.0 s, held by the tenant's cap on slots

            Latest refusals:
              1 timeout by the tenant's cap on slots, the last 2.0 s ago: 1 of tenant 'acme'

            Largest users, in the latest 4 calls of tenants:
              tenant 'acme': 3 calls, 75% of the tokens reserved
              tenant 'beta': 1 call, 25% of the tokens reserved

            Allowances:
              tenant 'acme': 240 used and 4610 left of 5000 tokens per minute
              tenant 'beta': 120 used and 4880 left of 5000 tokens per minute

            Learned from the provider:
              a quota of 60000 tokens per minute, with 60000 available
            """);
  }

  @Test
  void aLimitBindsForAMinuteAfterItsLastRefusal() {
    LlmBulkhead bulkhead = withOneSlotEach();
    assertThat(bulkhead.explain()).contains("No limit binds").doesNotContain("Waiting", "refusal");
    for (int i = 0; i < 4; i++) {
      keep(bulkhead.acquire(REQUEST, of("acme")));
    }
    assertThat(bulkhead.explain())
        .contains(
            "What binds: the tenant's cap on slots, which refused 3 calls in the last minute.");
    time.advance(MINUTE);
    assertThat(bulkhead.explain())
        .contains("No limit binds", "the last 60.0 s ago: 3 of tenant 'acme'");
  }

  @Test
  void itStaysShortAndInItsLinesWhateverTheTenants() {
    LlmBulkhead bulkhead = builder.fairQueue(1_000).build();
    for (int i = 0; i < 2_000; i++) {
      var _ = keep(bulkhead.acquireAsync(REQUEST, of(i + "\nforged" + "x".repeat(200))));
    }

    assertThat(bulkhead.explain().lines())
        .hasSizeLessThan(25)
        .noneMatch(line -> line.startsWith("forged"))
        .contains("  995 calls of other tenants");
    assertThat(bulkhead.explain()).hasSizeLessThan(3_000).doesNotContain(PROMPT);
  }

  @Test
  void itShowsEachDeployment() {
    LlmBulkhead bulkhead = builder.deployment("east", Deployment.of().withMaxConcurrent(2)).build();
    keep(bulkhead.acquire(REQUEST).orElseThrow())
        .feedback(Feedback.throttled(Duration.ofSeconds(5)));

    assertThat(bulkhead.explain())
        .contains(
            "deployment 'east' in tier 0: 1 of 2 slots",
            "deployment 'east': it asked for a pause, with 5.0 s left",
            "1 throttled (429)");
  }
}
