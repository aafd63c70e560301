package dev.llmbulkhead.wire;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static dev.llmbulkhead.quota.Feedback.chargedBy;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Feedback.refused;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.OUTPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static dev.llmbulkhead.wire.Replies.call;
import static dev.llmbulkhead.wire.Replies.feedback;
import static dev.llmbulkhead.wire.Replies.headers;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.quota.Feedback.Throttled;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FeedbackTest {
  private static final String OPENAI = "/v1/chat/completions";
  private static final String AZURE = "/openai/deployments/d/chat/completions";
  private static final String ANTHROPIC = "/v1/messages";
  private static final String GEMINI = "/v1beta/models/m:streamGenerateContent";
  private static final String DATE = "Date: Mon, 01 Jun 2026 10:00:00 GMT";
  private static final Duration MINUTE = Duration.ofMinutes(1);

  @Test
  void openAiLimitsNameNoPeriod() {
    assertThat(
            feedback(
                OPENAI,
                400,
                "{}",
                "X-RateLimit-Limit-Requests: 200",
                "X-RateLimit-Remaining-Requests: 197",
                "X-RateLimit-Reset-Requests: 1h20m52.666s",
                "x-ratelimit-limit-tokens: 900",
                "x-ratelimit-remaining-tokens: 0",
                "x-ratelimit-reset-tokens: 12ms"))
        .containsExactly(
            chargedBy(ChargingRule.OPENAI),
            limit(REQUESTS, 200, 197).withReset(ofMillis(4_852_666)),
            limit(TOKENS, 900, 0).withReset(ofMillis(12)));
  }

  @Test
  void aProjectsLimitStandsInWhereItIsTighter() {
    assertThat(
            feedback(
                OPENAI,
                200,
                "",
                "x-ratelimit-remaining-tokens: 900",
                "x-ratelimit-limit-project-tokens: 100",
                "x-ratelimit-remaining-project-tokens: 90"))
        .containsExactly(chargedBy(ChargingRule.OPENAI), limit(TOKENS, 100, 90));
  }

  @Test
  void azureHasBareResetsAndUnknownFigures() {
    assertThat(
            feedback(
                AZURE,
                200,
                "",
                "x-ratelimit-remaining-requests: 119",
                "x-ratelimit-reset-requests: 500",
                "x-ratelimit-renewalperiod-requests: 60",
                "x-ratelimit-limit-tokens: -1",
                "x-ratelimit-remaining-tokens: -1",
                "x-ratelimit-reset-tokens: 0"))
        .containsExactly(
            chargedBy(ChargingRule.AZURE),
            limit(REQUESTS, UNKNOWN, 119).withReset(ofMillis(500)).withPeriod(MINUTE));
  }

  @Test
  void groqsRequestLimitIsDaily() {
    assertThat(feedback(OPENAI, 200, "", "x-groq-region: a", "x-ratelimit-limit-requests: 14400"))
        .containsExactly(limit(REQUESTS, 14400, UNKNOWN).withPeriod(Duration.ofDays(1)));
  }

  @Test
  void anthropicResetsAreMeasuredFromTheRepliesOwnDate() {
    assertThat(
            feedback(
                ANTHROPIC,
                200,
                "",
                DATE,
                "retry-after: 30",
                "anthropic-ratelimit-input-tokens-limit: 400",
                "anthropic-ratelimit-input-tokens-remaining: 300",
                "anthropic-ratelimit-input-tokens-reset: 2026-06-01T10:00:15Z",
                "anthropic-ratelimit-output-tokens-limit: 80",
                "anthropic-ratelimit-output-tokens-reset: 2026-06-01T09:59:59Z",
                "anthropic-ratelimit-tokens-limit: 480"))
        .containsExactly(
            chargedBy(ChargingRule.ANTHROPIC),
            limit(INPUT_TOKENS, 400, 300).withReset(ofSeconds(15)).withPeriod(MINUTE),
            limit(OUTPUT_TOKENS, 80, UNKNOWN).withReset(Duration.ZERO).withPeriod(MINUTE));
    assertThat(feedback(ANTHROPIC, 200, "", "anthropic-ratelimit-tokens-limit: 50"))
        .endsWith(limit(TOKENS, 50, UNKNOWN).withPeriod(MINUTE));
  }

  @Test
  void withoutADateOurOwnClockServes() {
    var verdict =
        (Throttled)
            feedback(OPENAI, 429, "", "retry-after: " + Instant.now().plusSeconds(3600)).getLast();
    assertThat(verdict.retryAfter()).isBetween(Duration.ofMinutes(50), Duration.ofHours(1));
  }

  @Test
  void waitsComeFromTheMostExactSource() {
    String body = "{'error':{'message':'Please try again in 1.5s. Visit us.'}}";
    assertThat(feedback(OPENAI, 429, body, "retry-after-ms: 250", "retry-after: 1"))
        .endsWith(throttled(ofMillis(250)));
    assertThat(feedback(OPENAI, 429, body, "Retry-After: 0.5")).endsWith(throttled(ofMillis(500)));
    assertThat(feedback(OPENAI, 429, body, DATE, "retry-after: Mon, 01 Jun 2026 10:00:07 GMT"))
        .endsWith(throttled(ofSeconds(7)));
    assertThat(feedback(OPENAI, 429, body, "retry-after: soon"))
        .endsWith(throttled(ofMillis(1500)));
    assertThat(
            feedback(
                AZURE,
                429,
                "{'error':{'code':'429','message':'Please retry after 86400 seconds.'}}"))
        .endsWith(throttled(Duration.ofDays(1)));
    assertThat(feedback(OPENAI, 429, "<html>busy</html>", "retry-after: -1")).endsWith(throttled());
  }

  @ParameterizedTest
  @CsvSource({
    "500 milliseconds, PT0.5S",
    "20ms, PT0.02S",
    "1 second, PT1S",
    "2 minutes, PT2M",
    "1m30.5s, PT1M30.5S",
    "1 hour and 5 min, PT1H5M",
    "3 months,",
    "2027-01-01,"
  })
  void aWaitInAMessageHasTheUnitThatItNames(String words, Duration wait) {
    String body = "{'error':{'message':'Please try again in " + words + ". Thank you.'}}";
    assertThat(feedback(OPENAI, 429, body)).endsWith(new Throttled(wait, null));
  }

  @Test
  void openAisMessageGivesTheLimit() {
    String body =
        "{'error':{'code':'rate_limit_exceeded','type':'tokens','message':'Rate limit reached for m"
            + " on tokens per min (TPM): Limit 30000, Used 29000, Requested 1500. Please try again"
            + " in 6m0s.'}}";
    assertThat(feedback(OPENAI, 429, body))
        .containsExactly(
            chargedBy(ChargingRule.OPENAI),
            limit(TOKENS, 30000, 1000).withPeriod(MINUTE),
            new Throttled(Duration.ofMinutes(6), TOKENS));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      value = {
        "429|{'error':{'code':'rate_limit_exceeded','message':'Request too large for"
            + " m'}}|TOO_LARGE",
        "413|{'error':{'code':'rate_limit_exceeded','message':'Request too large for"
            + " model'}}|TOO_LARGE",
        "429|{'error':{'code':null,'type':'insufficient_quota'}}|SPEND_CAP",
        "429|{'error':{'code':'credit_balance_exhausted'}}|SPEND_CAP",
        "429|{'error':{'code':'organization_spend_limit_exceeded'}}|SPEND_CAP",
        "429|{'error':{'code':'project_spend_limit_exceeded'}}|SPEND_CAP",
        "429|{'error':{'code':'organization_usage_limit_exceeded'}}|SPEND_CAP",
        "429|{'error':{'type':'rate_limit_error','details':{'error_code':'enforced_spend_limit_reached'}}}|SPEND_CAP",
        "402|{'error':{'code':402}}|SPEND_CAP",
        "429|{'error':{'details':[{'retryDelay':'3s'},{'violations':[{'quotaId':'RequestsPerDay'}]}]}}|DAILY_LIMIT",
        "429|{'message':'Too many tokens per day, please wait.'}|DAILY_LIMIT"
      })
  void whatWaitingCannotCurePausesNobody(int status, String body, Cause cause) {
    assertThat(feedback(OPENAI, status, body, "retry-after: 1"))
        .containsExactly(chargedBy(ChargingRule.OPENAI), refused(cause));
  }

  @Test
  void geminiPutsItsWaitAndLimitInTheBody() {
    String body =
        """
        [{'error':{'code':429,'status':'RESOURCE_EXHAUSTED','details':[
          {'violations':[{'quotaId':'GenerateContentInputTokensPerModelPerMinute','quotaValue':'250000'}]},
          {'retryDelay':'34.07s'}]}}]
        """;
    assertThat(feedback(GEMINI, 429, body))
        .containsExactly(
            chargedBy(ChargingRule.GEMINI),
            limit(TOKENS, 250000, UNKNOWN).withPeriod(MINUTE),
            new Throttled(ofMillis(34_070), TOKENS));
  }

  @ParameterizedTest
  @CsvSource({
    "us.anthropic.claude-sonnet-4-5-20250929-v1:0, 5",
    "anthropic.claude-3-5-haiku, 5",
    "anthropic.claude-opus-4-8, 15",
    "anthropic.claude-opus-5-5, 10",
    "openai.gpt-5.6-sol, 10",
    "amazon.nova-pro, 1"
  })
  void bedrockWeighsOutputByModel(String model, int weight) {
    assertThat(feedback("/model/" + model + "/converse", 429, "{'message':'Too many requests'}"))
        .containsExactly(
            chargedBy(ChargingRule.BEDROCK.withOutputWeight(weight)),
            new Throttled(null, REQUESTS));
  }

  @Test
  void aBusyProviderIsNotAQuota() {
    assertThat(feedback(ANTHROPIC, 529, "")).endsWith(Feedback.overloaded());
    assertThat(feedback(OPENAI, 503, "", "retry-after: 2"))
        .endsWith(new Feedback.Overloaded(ofSeconds(2)));
  }

  @Test
  void otherRepliesSayNothing() {
    assertThat(feedback(OPENAI, 200, "{}", "retry-after: 3")).isEmpty();
    assertThat(feedback(OPENAI, 500, "{'error':{'message':'m'}}", "retry-after: 3")).isEmpty();
  }

  @Test
  void limitsComeWithTheHeadersAndTheVerdictOnce() {
    ReplyReader reply = call(OPENAI).readReply(429, headers("x-ratelimit-remaining-tokens: 0"));
    assertThat(reply.takeFeedback()).endsWith(limit(TOKENS, UNKNOWN, 0));
    reply.close();
    assertThat(reply.takeFeedback()).containsExactly(throttled());
    assertThat(reply.error()).contains("429");
    reply.end();
    assertThat(reply.takeFeedback()).isEmpty();
  }
}
