package dev.llmbulkhead.wire;

import static dev.llmbulkhead.quota.Feedback.UNKNOWN;
import static dev.llmbulkhead.quota.Feedback.chargedBy;
import static dev.llmbulkhead.quota.Feedback.limit;
import static dev.llmbulkhead.quota.Feedback.refused;
import static dev.llmbulkhead.quota.Feedback.throttled;
import static dev.llmbulkhead.quota.Meter.INPUT_TOKENS;
import static dev.llmbulkhead.quota.Meter.REQUESTS;
import static dev.llmbulkhead.quota.Meter.TOKENS;
import static dev.llmbulkhead.wire.Replies.feedback;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.quota.ChargingRule;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Feedback.Limit;
import dev.llmbulkhead.quota.Feedback.Refused.Cause;
import dev.llmbulkhead.quota.Feedback.Throttled;
import dev.llmbulkhead.quota.Meter;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Limits, waits and verdicts are told by their shape, whoever wrote them. */
class LimitDialectsTest {
  private static final String CHAT = "/v1/chat/completions";
  private static final String AZURE = "/openai/deployments/d/chat/completions";

  /** 1,780,308,000 seconds after 1970. */
  private static final String DATE = "Date: Mon, 01 Jun 2026 10:00:00 GMT";

  private static final Duration MINUTE = Duration.ofMinutes(1);

  @ParameterizedTest
  @CsvSource({
    "x-ratelimit-%s-req-minute, REQUESTS, PT1M",
    "x-ratelimit-%s-req-10-second, REQUESTS, PT10S",
    "x-ratelimit-%s-tokens-month, TOKENS, P30D",
    "x-ratelimitbysize-%s-minute, TOKENS, PT1M",
    "x-ratelimit-%s-requests-day, REQUESTS, P1D",
    "x-ratelimit-%s-tokens-prompt, INPUT_TOKENS,",
    "x-ratelimit-%s-tokens-generated, OUTPUT_TOKENS,",
    "X-Ratelimit-Api_key-%s-Requests, REQUESTS,",
    "x-ratelimit-model_per_key-%s-tokens, TOKENS,",
    "x-tokenlimit-%s, TOKENS,",
    "X-RateLimit-%s, REQUESTS,",
    "X-RateLimit-%s-Hour, REQUESTS, PT1H",
    "RateLimit-%s, REQUESTS,",
    "x-acme-rate-limit-output-tokens-per-5m-%s, OUTPUT_TOKENS, PT5M",
    "x-quota-%s-tpd, TOKENS, P1D",
    "x-%s-tokens-hourly, TOKENS, PT1H"
  })
  void aNameGivesTheMeterAndThePeriod(String name, Meter meter, Duration period) {
    assertThat(
            limits(
                name.formatted("limit") + ": 100",
                name.formatted("remaining") + ": 40",
                name.formatted("reset") + ": 2.5s"))
        .containsExactly(new Limit(meter, 100, 40, ofMillis(2500), period));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "x-ratelimit-api_key-limit-max_parallel_requests",
        "x-ratelimit-limit-input-images",
        "x-ratelimit-limit-tokens-cache-adjusted-prompt",
        "x-ratelimit-tokens-query-cost",
        "x-ratelimit-used-tokens",
        "x-ratelimit-limit-characters",
        "anthropic-priority-input-tokens-limit",
        "fireworks-prompt-tokens",
        "x-max-tokens",
        "x-request-id",
        "x-litellm-key-remaining-budget"
      })
  void whatNoMeterCountsIsPassedOver(String name) {
    assertThat(limits(name + ": 10")).isEmpty();
  }

  @Test
  void eachMeterAndPeriodGivesItsTightestLimit() {
    assertThat(
            limits(
                "x-ratelimit-limit-tokens: 30000",
                "x-ratelimit-remaining-tokens: 29000",
                "x-ratelimit-api_key-limit-tokens: 1000",
                "x-ratelimit-api_key-remaining-tokens: 985",
                "x-ratelimit-team-limit-tokens: 5000",
                "x-ratelimit-limit-tokens-day: 90000",
                "x-ratelimit-remaining-tokens-day: -250"))
        .containsExactly(
            limit(TOKENS, 1000, 985), limit(TOKENS, 90000, 0).withPeriod(Duration.ofDays(1)));
  }

  @Test
  void everyDraftOfTheIetfsFieldsIsRead() {
    Limit expected = new Limit(REQUESTS, 100, 50, ofSeconds(30), MINUTE);
    assertThat(limits("RateLimit: limit=100, remaining=50, reset=30", "RateLimit-Policy: 100;w=60"))
        .containsExactly(expected);
    assertThat(
            limits(
                "RateLimit-Limit: 100, 100;w=60, 900;w=3600",
                "RateLimit-Remaining: 50",
                "RateLimit-Reset: 30"))
        .containsExactly(expected, limit(REQUESTS, 900, UNKNOWN).withPeriod(Duration.ofHours(1)));
    assertThat(
            limits(
                "RateLimit: \"a\";r=50;t=30, \"b\";r=7, \"c\";r=1",
                "RateLimit-Policy: \"a\";q=100;w=60, \"b\";q=9;qu=\"tokens\";w=1,"
                    + " \"c\";q=2;qu=\"concurrent-requests\""))
        .containsExactly(expected, limit(TOKENS, 9, 7).withPeriod(ofSeconds(1)));
  }

  @ParameterizedTest
  @CsvSource({
    "x-ratelimit-reset, 20",
    "x-ratelimit-reset, 1780308020",
    "x-ratelimit-reset, 1780308020.000",
    "x-ratelimit-reset, 1780308020000",
    "x-ratelimit-reset, 1780308020000000000",
    "x-ratelimit-reset, 2026-06-01T12:00:20+02:00",
    "x-ratelimit-reset, 'Mon, 01 Jun 2026 10:00:20 GMT'",
    "x-ratelimit-reset-after, 20 seconds",
    "x-ratelimit-reset-ms, 20000"
  })
  void aResetIsASpanOrAPointInTime(String name, String value) {
    assertThat(feedback(CHAT, 429, "", DATE, "x-ratelimit-remaining: 0", name + ": " + value))
        .endsWith(limit(REQUESTS, UNKNOWN, 0).withReset(ofSeconds(20)), throttled(ofSeconds(20)));
  }

  @Test
  void cerebrasWritesSecondsEvenWhereMillisecondsWouldFit() {
    assertThat(
            limits(
                "x-ratelimit-limit-tokens-minute: 60000",
                "x-ratelimit-remaining-tokens-minute: 59989",
                "x-ratelimit-reset-tokens-minute: 11.5"))
        .containsExactly(new Limit(TOKENS, 60000, 59989, ofMillis(11_500), MINUTE));
  }

  @ParameterizedTest
  @CsvSource({
    "5, 4, 12, PT12S",
    "120, 119, 500, PT0.5S",
    "120000, 119986, 7, PT0.007S",
    "120000, 60000, 30, PT30S",
    "120000, 60000, 30000, PT30S",
    "120000, -900, 62, PT62S",
    "120000, 119986, 45000, PT45S",
    "120000, 119986, 45,",
    "-1, 50, 12,",
    "120000, 5, 900000,"
  })
  void azuresBareResetHasTheUnitThatItsOtherFiguresShow(
      long limit, long remaining, long reset, Duration expected) {
    var given =
        (Limit)
            feedback(
                    AZURE,
                    200,
                    "",
                    "x-ratelimit-limit-tokens: " + limit,
                    "x-ratelimit-remaining-tokens: " + remaining,
                    "x-ratelimit-reset-tokens: " + reset)
                .getLast();
    assertThat(given.reset()).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          retry-after: 1             |
          x-ms-retry-after-ms: 1000  |
          x-retry-in: 1s             |
          retry-after: 1780308001    |
          x-ratelimit-reset: 1       |
          a: b | {'error':'slow down','retry_after':1}
          a: b | {'error':{'metadata':{'retry_after_seconds':1.0}}}
          a: b | {'detail':'Please wait 1 second.'}
          a: b | {'error':{'message':'Limit resets at: 2026-06-01 10:00:01 UTC'}}
          a: b | Rate limited, retry in 1s
          """)
  void aWaitOfZeroYieldsToAnyOther(String header, String body) {
    String zero = header.contains("-ms") || body != null ? "retry-after: 0" : "retry-after-ms: 0";
    assertThat(feedback(CHAT, 429, body == null ? "" : body, DATE, zero, header))
        .endsWith(throttled(ofSeconds(1)));
  }

  @Test
  void openRouterPutsItsHeadersInTheBody() {
    String body =
        """
        {'error':{'code':429,'message':'Rate limit exceeded: free-models-per-min. Add 10 credits to\
         unlock more','metadata':{'headers':{'X-RateLimit-Limit':'20','X-RateLimit-Remaining':'0',
          'X-RateLimit-Reset':'1780308040000'}}}}
        """;
    assertThat(feedback(CHAT, 429, body, DATE))
        .endsWith(limit(REQUESTS, 20, 0).withReset(ofSeconds(40)), throttled(ofSeconds(40)));
  }

  @Test
  void aSentenceGivesALimitThatTheHeadersDoNot() {
    assertThat(verdictOn("It would exceed the rate limit of 30,000 input tokens per minute."))
        .contains(limit(INPUT_TOKENS, 30000, UNKNOWN).withPeriod(MINUTE));
    String daily = "{'message':'On requests per day (RPD): Limit 200, Used 200. Try again in 7m'}";
    assertThat(feedback(CHAT, 429, daily, "x-ratelimit-limit-requests: 10000"))
        .endsWith(
            limit(REQUESTS, 10000, UNKNOWN),
            limit(REQUESTS, 200, 0).withPeriod(Duration.ofDays(1)),
            new Throttled(Duration.ofMinutes(7), REQUESTS));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Rate limit reached on tokens per minute (TPM): Limit 7000, Used 0, Requested ~12903."
            + " Please try again in 50.597s.",
        "limit 7,000, used 0, requested about 13,000",
        "This request needs 13000 tokens, but you have 7000 tokens/min",
        "Your request of 13,000 tokens is over the quota of 7,000",
        "13000 input tokens requested; limit=7000",
        "The prompt is too long for your tier"
      })
  void aRequestThatAlonePassesTheLimitFailsAlone(String message) {
    assertThat(verdictOn(message)).endsWith(refused(Cause.TOO_LARGE));
  }

  @Test
  void theFiguresOfAnOversizedRequestMayBeMembersOrHeaders() {
    assertThat(feedback(CHAT, 429, "{'error':{'limit':7000,'requested_tokens':13000}}"))
        .endsWith(refused(Cause.TOO_LARGE));
    assertThat(
            feedback(CHAT, 429, "{'message':'Requested 13000'}", "x-ratelimit-limit-tokens: 7000"))
        .endsWith(refused(Cause.TOO_LARGE));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "Budget has been exceeded! Current cost: 10.5, Max budget: 10.0",
        "Your project has exceeded its monthly spending cap. Please go to AI Studio.",
        "Your prepayment credits are depleted.",
        "Your account is suspended due to insufficient balance, please recharge",
        "Your team has either used all available credits or reached its monthly spending limit.",
        "You are out of credits",
        "Billing hard limit has been reached"
      })
  void moneyIsNotThrottling(String message) {
    assertThat(verdictOn(message)).endsWith(refused(Cause.SPEND_CAP));
  }

  @ParameterizedTest
  @ValueSource(strings = {"budget_exceeded", "InsufficientBalance", "exceeded_current_quota_error"})
  void aCodeAloneMaySayThatItIsMoney(String type) {
    assertThat(feedback(CHAT, 429, "{'error':{'type':'" + type + "','code':'429'}}"))
        .endsWith(refused(Cause.SPEND_CAP));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          You exceeded your current quota, please check your plan and billing details. |
          Rate limit exceeded, add credits to raise it at https://x.test/billing |
          Too many requests |
          Your request of 500 tokens hit the limit of 60 requests per minute | REQUESTS
          Too many tokens, please wait before trying again. | TOKENS
          Token budget exceeded: 100 tokens per minute | TOKENS
          Limit 7000, Used 6500, Requested 900 on TPM | TOKENS
          Requests to the operation have exceeded token rate limit of your tier | TOKENS
          Requests to the operation have exceeded call rate limit of your tier | REQUESTS
          Exceeded workspace output tokens per minute rate limit | OUTPUT_TOKENS
          Rate limit exceeded for api_key. Limit type: requests. Current limit: 2 | REQUESTS
          """)
  void otherWordingsThrottleAndNameTheirMeter(String message, Meter meter) {
    assertThat(verdictOn(message)).endsWith(new Throttled(null, meter));
  }

  @Test
  void anotherErrorsMessageIsNotReadSinceItMayQuoteThePrompt() {
    String body = "{'message':'Bad text: budget exceeded, limit 5 tokens per day, requested 9'}";
    assertThat(feedback(CHAT, 400, body)).isEmpty();
  }

  @Test
  void a429ThatForbidsARetryFailsAlone() {
    assertThat(feedback(CHAT, 429, "", "x-should-retry: false", "retry-after: 9"))
        .endsWith(refused(Cause.TOO_LARGE));
  }

  @Test
  void providersWithoutHeadersNameTheirRuleOnASuccess() {
    assertThat(feedback("/model/amazon.nova-pro/converse", 200, "{}"))
        .containsExactly(chargedBy(ChargingRule.BEDROCK));
    assertThat(feedback("/v1beta/models/m:generateContent", 200, "{}"))
        .containsExactly(chargedBy(ChargingRule.GEMINI));
  }

  private static List<Feedback> verdictOn(String message) {
    return feedback(CHAT, 429, "{'error':{'message':'" + message + "'}}");
  }

  private static List<Limit> limits(String... headers) {
    return feedback(CHAT, 200, "", headers).stream()
        .filter(Limit.class::isInstance)
        .map(Limit.class::cast)
        .toList();
  }
}
