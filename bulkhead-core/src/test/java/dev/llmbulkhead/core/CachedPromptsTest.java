package dev.llmbulkhead.core;

import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Questions about a document of 100,000 tokens, on a quota that takes 540,000 at once. */
class CachedPromptsTest extends AdmissionRig {
  private static final long SIZE = 100_000;
  private static final Quota QUOTA = Quota.anthropic().inputTokensPerMinute(600_000);
  private static final TokenUsage WRITTEN = TokenUsage.of(SIZE, 1).withCache(0, SIZE - 100);
  private static final TokenUsage READ = TokenUsage.of(SIZE, 1).withCache(SIZE - 100, 0);
  private static final TokenUsage UNCACHED = TokenUsage.of(SIZE, 1);
  private static final String DOCUMENT = "page ".repeat(80_000);

  private LlmBulkhead bulkhead = waiting().quota(QUOTA).build();
  private CallOptions options = CallOptions.defaults();
  private int questions;

  private BulkheadBuilder waiting() {
    return builder(100).fairQueue(100);
  }

  private CompletableFuture<Admission> question(String document, long tokens) {
    LlmRequest request = LlmRequest.builder().system(document).user("Why " + questions++).build();
    var future = Fixtures.keep(bulkhead.acquireAsync(request, needing(options, tokens, 10)));
    time.runDue();
    return future;
  }

  private Permit start() {
    return permit(question(DOCUMENT, SIZE));
  }

  private long left() {
    return bulkhead.stats().quota().orElseThrow().levels().getFirst().available();
  }

  /** Returns what the next question is charged up front, and ends it with this usage. */
  private long priceOfNext(TokenUsage usage) {
    time.advance(ofMinutes(1));
    long before = left();
    Permit permit = start();
    long price = before - left();
    permit.release(usage);
    return price;
  }

  private List<CompletableFuture<Admission>> burst() {
    time.advance(ofMinutes(1));
    return Stream.generate(() -> question(DOCUMENT, SIZE)).limit(12).toList();
  }

  private static long started(List<CompletableFuture<Admission>> calls) {
    return calls.stream().filter(CompletableFuture::isDone).count();
  }

  @Test
  void theInputIsSettledWhenItIsStatedAndOnlyOnce() {
    long full = left();
    Permit permit = start();

    permit.reportUsage(READ);
    assertThat(full - left()).isEqualTo(100);
    permit.reportUsage(TokenUsage.of(SIZE + 900, 5).withCache(SIZE - 100, 0));
    assertThat(full - left()).isEqualTo(1_000);
    permit.close();
    assertThat(full - left()).isEqualTo(1_000);
  }

  @Test
  void anAbsurdStatementIsIgnored() {
    Permit permit = start();
    long before = left();

    permit.reportUsage(TokenUsage.of(50_000_000, 1));

    assertThat(left()).isEqualTo(before);
  }

  @Test
  void aDeploymentForecastsFromItsOwnReplies() {
    bulkhead =
        waiting()
            .deployment("east", Deployment.of(QUOTA))
            .deployment("west", Deployment.of(QUOTA))
            .build();
    options = CallOptions.defaults().withoutDeployment("west");
    start().release(WRITTEN);
    time.advance(ofMinutes(1));
    options = CallOptions.defaults();

    for (int i = 0; i < 20; i++) {
      assertThat(start().deployment()).contains("east");
      time.advance(ofSeconds(1));
    }
  }

  @Test
  void aStatementLetsWaitersGo() {
    List<CompletableFuture<Admission>> calls = burst();
    assertThat(started(calls)).isEqualTo(5);

    permit(calls.getFirst()).reportUsage(READ);
    time.runDue();

    assertThat(started(calls)).isEqualTo(6);
  }

  @Test
  void aStreamThatFailsAfterItsStatementIsRefundedOnce() {
    start().release(UNCACHED);
    long before = left();
    Permit permit = start();
    permit.reportUsage(TokenUsage.of(SIZE, 0).withCache(SIZE / 2, 0));

    permit.feedback(Feedback.overloaded());
    permit.close();

    assertThat(left()).isEqualTo(before);
  }

  @Test
  void onlyAReplyShowsThatAPrefixIsCached() {
    assertThat(priceOfNext(UNCACHED)).isEqualTo(SIZE);
    assertThat(priceOfNext(WRITTEN)).isEqualTo(SIZE);
    assertThat(priceOfNext(UNCACHED)).isLessThan(SIZE / 40);
    assertThat(priceOfNext(UNCACHED)).isEqualTo(SIZE);
  }

  @Test
  void onlyTheCachedPartIsTakenOffAndOnlyForFiveMinutes() {
    start().release(TokenUsage.of(SIZE, 1).withCache(0, SIZE / 2));
    assertThat(priceOfNext(READ)).isBetween(47_000L, 52_000L);

    time.advance(ofMinutes(4));

    assertThat(priceOfNext(READ)).isEqualTo(SIZE);
  }

  @Test
  void aCacheThatKeepsLapsingEarlyIsNotReliedOn() {
    for (int i = 0; i < 3; i++) {
      priceOfNext(WRITTEN);
    }

    assertThat(priceOfNext(WRITTEN)).isEqualTo(SIZE);
  }

  @Test
  void eachUpstreamHasItsOwnCache() {
    options = CallOptions.defaults().withUpstream("one");
    start().release(WRITTEN);
    assertThat(priceOfNext(READ)).isLessThan(SIZE / 40);

    options = CallOptions.defaults().withUpstream("two");

    assertThat(priceOfNext(WRITTEN)).isEqualTo(SIZE);
  }

  @Test
  void nothingIsTakenOffWhereCacheReadsCount() {
    bulkhead = waiting().quota(Quota.settled().inputTokensPerMinute(600_000)).build();
    start().release(WRITTEN);

    assertThat(priceOfNext(READ)).isEqualTo(SIZE);
  }

  @Test
  void roomIsLeftForWholePromptsUntilTheirFirstTokenIsDue() {
    start().release(WRITTEN);

    List<CompletableFuture<Admission>> calls = burst();
    assertThat(started(calls)).isEqualTo(5);
    time.advance(ofSeconds(1));

    assertThat(started(calls)).isEqualTo(10);
  }

  @Test
  void aRemainderShowsThatNoRoomIsNeededAndA429ThatItIs() {
    start().release(WRITTEN);
    time.advance(ofMinutes(1));
    Permit shown = start();
    shown.feedback(new Feedback.Limit(Meter.INPUT_TOKENS, 600_000, 599_000, null, null));
    shown.release(READ);

    List<CompletableFuture<Admission>> calls = burst();
    assertThat(started(calls)).isEqualTo(12);
    permit(calls.getLast()).feedback(Feedback.throttled());
    calls.forEach(call -> permit(call).close());

    assertThat(started(burst())).isEqualTo(5);
  }

  @Test
  void aPromptThatHasOutgrownTheQuotaRunsWhileItIsCached() {
    permit(question(DOCUMENT, 500_000)).release(TokenUsage.of(500_000, 1).withCache(0, 500_000));
    time.advance(ofMinutes(1));

    permit(question(DOCUMENT + "more ".repeat(30_000), 690_000));
    assertThat(refusal(question("other ".repeat(9_000), 690_000)).neverFits()).isTrue();
  }

  @Test
  void aTenantsAllowanceStillHoldsTheWholePrompt() {
    bulkhead = builder(100).quota(QUOTA).tenantQuota(tokensPerDay(250_000)).build();
    options = ACME;
    start().release(WRITTEN);
    start();

    refusal(question(DOCUMENT, SIZE));
  }
}
