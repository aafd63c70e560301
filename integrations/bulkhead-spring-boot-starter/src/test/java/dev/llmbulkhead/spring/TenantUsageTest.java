package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.RefusalReplies.problemIn;
import static dev.llmbulkhead.spring.Running.await;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.usage.Account;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.time.Instant;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.ai.chat.client.ChatClient;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** What tenants are charged, how they are refused, and what an operator can do about it. */
class TenantUsageTest extends InShop {
  private static final String BILLED = "/actuator/llmbulkheads/billed";

  private final LlmBulkhead billed = SHOP.bulkhead("billed");

  private static JsonNode json(HttpResponse<String> reply) {
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return JsonMapper.shared().readTree(reply.body());
  }

  private static HttpResponse<String> spend(String tenant) {
    return SHOP.get("/billed?model=billed-1&tenant=" + URLEncoder.encode(tenant, UTF_8));
  }

  private ChatClient.ChatClientRequestSpec prompt(Shop.Vendor vendor, String tenant) {
    return chats
        .prompt(vendor, "billed-1")
        .advisors(BulkheadAdvisor.caller(Caller.ofTenant(tenant)));
  }

  private TokenUsage charged() {
    await("the end", () -> !events(BulkheadEvent.Released.class).isEmpty());
    return events(BulkheadEvent.Released.class).getFirst().charged();
  }

  @ParameterizedTest
  @EnumSource
  void aCallThatTheProviderRefusesCostsNothing(Shop.Vendor vendor) {
    SHOP.provider.enqueue(Reply.status(400));

    assertThatException().isThrownBy(() -> prompt(vendor, "refused").call().content());

    assertThat(charged().total()).isZero();
    assertThat(billed.usage().balances(Account.tenant("refused")).getFirst().used()).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void aCancelledStreamCostsItsPromptAndItsOutputSoFar(Shop.Vendor vendor) {
    SHOP.provider.enqueue(Reply.normal().outputTokens(100).heldAfterChunks(9));

    prompt(vendor, "hasty " + vendor).stream().content().take(9).blockLast(Duration.ofSeconds(30));

    assertThat(charged().input()).isPositive();
    assertThat(charged().output()).isBetween(5L, 30L);
  }

  @Test
  void aTenantAtItsLimitIsToldWhenToRetryAndAnOperatorCanHelp() throws Exception {
    String tenant = "a/b, c&d";
    String query = "/balances?tenant=" + URLEncoder.encode(tenant, UTF_8);
    assertThat(spend(tenant).statusCode()).isEqualTo(200);

    HttpResponse<String> refusal = spend(tenant);
    assertThat(problemIn(refusal, 429, "spend_limit").get("retryable").asBoolean()).isTrue();
    assertThat(refusal.headers().firstValueAsLong("retry-after").orElseThrow())
        .isBetween(86_000L, 86_400L);
    JsonNode balance = json(SHOP.get(BILLED + query)).at("/balances/0");
    assertThat(balance.get("limit").asString()).isEqualTo("1 per 24 hours");
    assertThat(balance.get("used").decimalValue()).isEqualByComparingTo("1");
    assertThat(balance.get("left").decimalValue()).isZero();
    assertThat(Instant.parse(balance.get("resetsAt").asString())).isAfter(Instant.now());

    String grant = "{\"tenant\": \"a/b, c&d\", \"unit\": \"money\", \"amount\": 0.75}";
    assertThat(json(SHOP.post(BILLED + "/grant", grant)).at("/balances/0/left").decimalValue())
        .isEqualByComparingTo("0.75");
    assertThat(spend(tenant).statusCode()).isEqualTo(200);
    assertThat(
            json(SHOP.get(BILLED + "/largest?count=1")).at("/balances/0/account/name").asString())
        .isEqualTo(tenant);

    assertThat(json(SHOP.delete(BILLED + query)).at("/balances/0/used").decimalValue()).isZero();
    assertThat(json(SHOP.get(BILLED + "/balances?total=true")).at("/balances/0/used").asDouble())
        .isGreaterThanOrEqualTo(2);
  }

  @Test
  void aTenantGetsLimitsOfItsOwnAndLosesThem() throws Exception {
    String own = BILLED + "/own-limits";

    json(SHOP.post(own, "{\"tenant\": \"vip\", \"spend\": \"9 per month in Asia/Tokyo\"}"));
    JsonNode both = json(SHOP.post(own, "{\"tenant\": \"vip\", \"quota\": \"2k tokens per day\"}"));

    assertThat(both.findValuesAsString("limit"))
        .containsExactlyInAnyOrder("9 per month in Asia/Tokyo", "2000 tokens per day in UTC");
    JsonNode after = json(SHOP.post(own, "{\"tenant\": \"vip\", \"spend\": \"\"}"));
    assertThat(after.findValuesAsString("limit")).contains("1 per 24 hours").hasSize(2);
  }

  @Test
  void postedAllowancesApplyAndMoneyThatHasRunOutForAllIsA503() throws Exception {
    Limits before = billed.limits();
    try {
      json(SHOP.post(BILLED, "{\"admissionClass\": \"bulk\", \"quota\": \"5 requests per hour\"}"));
      JsonNode limits = json(SHOP.post(BILLED, "{\"spend\": \"0 per day, 1 per week\"}"));

      assertThat(limits.at("/stats/limits/allowances").toString())
          .isEqualTo(
              "{\"byTenant\":{},\"eachTenant\":[\"1 per 24 hours\"],"
                  + "\"total\":[\"0 per day in UTC\",\"1 per week in UTC\"]}");
      assertThat(limits.at("/stats/limits/classes/bulk/allowances/total/0").asString())
          .isEqualTo("5 requests per hour");
      problemIn(spend("innocent"), 503, "spend_limit");
    } finally {
      billed.applyLimits(before.withRevision(billed.limits().revision() + 1));
    }
  }

  @Test
  void aModelWithNoPriceIsTheServicesFault() {
    JsonNode problem = problemIn(SHOP.get("/billed?model=billed-2&tenant=t"), 500, "no_price");

    assertThat(problem.get("retryable").asBoolean()).isFalse();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          /grant      | {"tennant": "x", "unit": "money", "amount": 1}  | tennant. is unknown
          /grant      | {"tenant": "x", "unit": "euros", "amount": 1}   | unit is 'euros'
          /grant      | {"tenant": "x", "unit": "money", "amount": -1}  | amount is '-1'
          /grant      | {"tenant": "x", "unit": "tokens", "amount": 1}  | (?i)tokens
          /grant      | {"admissionClass": "x", "unit": "money", "amount": 1} | admissionClass is x
          /own-limits | {"tenant": "x", "spend": "9"}                   | spend has '9'
          /own-limits | {"tenant": "x"}                                 | either quota or spend
          /refund     | {"tenant": "x"}                                 | must end in
          /           | {"tenantSpend": "9 per fortnight"}              | cycle is 'fortnight'
          /           | {"quota": "9 tokens per day"}                   | admissionClass is null
          /           | {"maxConcurrent": "many"}                       | is 'many', but must be a whole
          """)
  void aWrongChangeIsA400WithItsReason(String part, String json, String reason) throws Exception {
    var reply = SHOP.post(BILLED + (part.equals("/") ? "" : part), json);

    assertThat(reply.statusCode()).isEqualTo(400);
    assertThat(JsonMapper.shared().readTree(reply.body()).get("reason").asString())
        .containsPattern(reason);
  }
}
