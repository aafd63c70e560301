package dev.llmbulkhead.core.upstream;

import static dev.llmbulkhead.core.upstream.Books.call;
import static dev.llmbulkhead.core.upstream.Books.question;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.shared.QuotaCost;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What a provider's word on a running call's cached input changes. */
class StatedInputTest {
  private static final TokenUsage MOSTLY_READ = TokenUsage.of(1_000, 0).withCache(900, 0);

  private final Books books = new Books(Quota.anthropic());

  private QuotaCost state(Charge charge, TokenUsage usage) {
    return books.charges.settleInput(charge, question(), usage);
  }

  @Test
  void theLearnedLimitGetsTheCachedPartBackAndAFailureOnlyTheRest() {
    books.report(INPUT_TOKENS, 60_000, 50_000);
    Charge charge = books.send(question());

    assertThat(state(charge, MOSTLY_READ)).isEqualTo(new QuotaCost(0, -900, -900, 0));
    assertThat(books.available(INPUT_TOKENS)).isEqualTo(49_900);
    books.hear(charge, Feedback.overloaded());
    assertThat(books.available(INPUT_TOKENS)).isEqualTo(50_000);
  }

  @Test
  void whatHasComeBackCannotBeGivenBackAgain() {
    Charge charge = books.send(question());
    Charge bypassed = books.charges.take(question(), false);

    state(charge, MOSTLY_READ);
    assertThat(books.charges.held().inputTokens()).isEqualTo(100);
    state(bypassed, MOSTLY_READ);
    assertThat(books.charges.held().inputTokens()).isEqualTo(100);
  }

  @Test
  void usageWithNoInputOrOfACallThatIsOverStatesNothing() {
    List<Charge> sent = books.send(3, question());
    books.charges.settle(sent.get(1), null, false);
    books.hear(sent.get(2), Feedback.overloaded());

    assertThat(state(sent.get(0), TokenUsage.of(0, 5))).isEqualTo(QuotaCost.NONE);
    assertThat(state(sent.get(1), MOSTLY_READ)).isEqualTo(QuotaCost.NONE);
    assertThat(state(sent.get(2), MOSTLY_READ)).isEqualTo(QuotaCost.NONE);
  }

  @Test
  void theCacheIsTrustedByTheSquareOfItsHitsAndOldForecastsWeighLess() {
    var cache = new CachedInput(new PromptCache(), 1);
    TokenUsage hit = TokenUsage.of(1_000, 0).withCache(1_000, 0);
    TokenUsage miss = TokenUsage.of(1_000, 0);

    cache.observe(Books.DOCUMENT, 1, hit, 0);
    cache.observe(Books.DOCUMENT, 0, miss, 0);
    assertThat(cache.trust()).as("after a miss that was foreseen").isEqualTo(1);
    cache.observe(Books.DOCUMENT, 0.1, miss, 0);

    // The hit now weighs 900 tokens, and the miss 100.
    assertThat(cache.trust()).isBetween(0.8099, 0.8101);
  }

  @Test
  void digestsAreWantedOnlyWhileSomeUpstreamDoesNotCountCacheReads() {
    assertThat(books.quotas.wantsPrefixes()).isTrue();
    books.quotas.configure(Quota.openAi());
    assertThat(books.quotas.wantsPrefixes()).isFalse();
    books.quotas.configure(Quota.bedrock());
    assertThat(books.quotas.wantsPrefixes()).isTrue();
  }

  @Test
  void withNoQuotaTheyAreWantedOnceAnyProviderNamesSuchARule() {
    var learning = new Books(null);
    Charge first = learning.send(learning.to("a", call(1, 1)));
    Charge second = learning.send(learning.to("b", call(1, 1)));

    learning.hear(first, Feedback.chargedBy(ChargingRule.OPENAI));
    assertThat(learning.quotas.wantsPrefixes()).isFalse();
    learning.hear(second, Feedback.chargedBy(ChargingRule.ANTHROPIC));
    learning.hear(first, Feedback.chargedBy(ChargingRule.AZURE));
    assertThat(learning.quotas.wantsPrefixes()).isTrue();
  }
}
