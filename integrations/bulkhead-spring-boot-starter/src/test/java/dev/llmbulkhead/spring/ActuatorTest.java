package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.quota.Quota;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

class ActuatorTest extends InShop {
  private static final String ENDPOINT = "/actuator/llmbulkheads";

  private final LlmBulkhead tuned = SHOP.bulkhead("tuned");

  private static JsonNode read(String path) {
    return JsonMapper.shared().readTree(SHOP.get(path).body());
  }

  @Test
  void theEndpointShowsLimitsAndStatistics() {
    try (Permit _ = takeSlot(queued)) {
      JsonNode all = read(ENDPOINT).get("bulkheads");

      assertThat(all.at("/queued/stats/inFlight").asInt()).isEqualTo(1);
      assertThat(all.at("/queued/stats/limits/tokenBudget").asLong()).isEqualTo(100_000);
      assertThat(all.at("/queued/stats/limits/classes/chat/weight").asInt()).isEqualTo(3);
      assertThat(all.at("/metered/models/0").asString()).isEqualTo("metered-*");
      assertThat(all.at("/metered/stats/limits/quota/rates/0/amount").asInt()).isEqualTo(1);
      assertThat(read(ENDPOINT + "/observed").get("mode").asString()).isEqualTo("OBSERVE");
      assertThat(SHOP.get(ENDPOINT + "/unknown").statusCode()).isEqualTo(404);
    }
  }

  @Test
  void theStatisticsHaveEveryFieldUnderItsAccessorsName() {
    JsonNode shown = read(ENDPOINT + "/embeddings").get("stats");

    ObjectNode direct = JsonMapper.shared().valueToTree(SHOP.bulkhead("embeddings").stats());
    direct.removeNulls().withObject("limits").removeNulls();
    assertThat(shown).isEqualTo(JsonMapper.shared().readTree(direct.toString()));
  }

  @Test
  void aChangeTakesEffectAtOnceAndKeepsTheOtherLimits() throws Exception {
    Limits before = tuned.limits();
    assertThat(SHOP.get("/call?model=tuned").statusCode()).isEqualTo(429);

    var reply =
        SHOP.post(
            ENDPOINT + "/tuned",
            """
            {"maxConcurrent": 3, "requestsPerMinute": 600, "admissionClass": "bulk", "weight": 2}
            """);

    assertThat(reply.body()).contains("\"maxConcurrent\":3");
    assertThat(tuned.limits())
        .isEqualTo(
            before
                .nextRevision()
                .withMaxConcurrent(3)
                .withQuota(Quota.openAi().tokensPerMinute(50_000).requestsPerMinute(600))
                .withClass("bulk", ClassLimits.none().withSlotCeiling(5).withWeight(2)));
    assertThat(SHOP.get("/call?model=tuned").body()).isEqualTo(ANSWER);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          tuned   | {"maxConcurrent": 7, "tokenBudget": -1}     | tokenBudget
          tuned   | {"maxConcurrent": "many"}                   | maxConcurrent is
          tuned   | {}                                          | No known limit
          tuned   | {"maxConcurrent": 7, "deploymnt": "west"}   | deploymnt
          tuned   | {"weight": 2}                               | admissionClass
          tuned   | {"admissionClass": "unknown", "weight": 2}  | [bulk]
          tuned   | {"maxConcurrent": 7, "mode": "lax"}         | enforce or observe
          tuned   | {"tokenBudget": -1, "mode": "observe"}      | tokenBudget
          tuned   | {"admissionClass": "bulk", "mode": "observe"} | whole bulkhead
          tuned   | {"spend": ["1 per day"]}                    | one JSON object
          tuned   | {"maxConcurrent":                           | one JSON object
          spread  | {"draining": true}                          | [west, east]
          spread  | {"tier": 1}                                 | [west, east]
          spread  | {"deployment": "west", "draining": "soon"}  | draining is
          spread  | {"deployment": "west", "tier": -1}          | tier
          spread  | {"deployment": "west", "spillAfter": "2s"}  | tier above 0
          spread  | {"deployment": "west", "spillAfter": 2}     | unit
          spread  | {"deployment": "west", "contextLimit": -1}  | contextLimit
          strict  | {"tokensPerMinute": 7}                      | quota
          unknown | {"maxConcurrent": 7}                        | unknown
          """)
  void aWrongChangeIsA400WithItsReasonAndChangesNothing(String name, String json, String reason)
      throws Exception {
    Limits before = tuned.limits();

    var reply = SHOP.post(ENDPOINT + "/" + name, json);

    assertThat(reply.statusCode()).isEqualTo(400);
    assertThat(JsonMapper.shared().readTree(reply.body()).at("/reason").asString())
        .contains(reason);
    assertThat(tuned.mode()).isEqualTo(Mode.ENFORCE);

    assertThat(tuned.limits()).isEqualTo(before);
    assertThat(SHOP.bulkhead("strict").limits().revision()).isZero();
  }

  @Test
  void aDeploymentIsShownAndChanged() throws Exception {
    String change =
        "{\"deployment\": \"west\", \"draining\": true, \"maxConcurrent\": 2, \"tokensPerMinute\":"
            + " 90}";

    SHOP.post(ENDPOINT + "/spread", change);

    assertThat(SHOP.bulkhead("spread").limits().maxConcurrent()).isEqualTo(5);
    assertThat(SHOP.bulkhead("spread").limits().deployments())
        .containsEntry(
            "west",
            Deployment.of(Quota.settled().tokensPerMinute(90))
                .withMaxConcurrent(2)
                .withDraining(true));
    JsonNode shown = read(ENDPOINT + "/spread").at("/stats/limits/deployments");
    assertThat(shown.propertyNames()).containsExactly("west", "east");
    assertThat(shown.at("/west/draining").asBoolean()).isTrue();
  }

  @Test
  void aDeploymentsTierAndContextLimitDecideWhereCallsGo() throws Exception {
    LlmBulkhead tiered = SHOP.bulkhead("tiered");
    assertThat(nextDeployment(tiered)).isEqualTo("near");

    change("tiered", "{'deployment': 'near', 'tier': 2, 'spillAfter': '2s'}");
    assertThat(nextDeployment(tiered)).isEqualTo("far");
    assertThat(tiered.limits().deployments().get("near").spillAfter())
        .isEqualTo(Duration.ofSeconds(2));

    change("tiered", "{'deployment': 'far', 'contextLimit': 1}");
    assertThat(nextDeployment(tiered)).isEqualTo("near");

    change("tiered", "{'deployment': 'far', 'contextLimit': ''}");
    assertThat(nextDeployment(tiered)).isEqualTo("far");
  }

  private static String nextDeployment(LlmBulkhead bulkhead) {
    try (Permit permit = takeSlot(bulkhead)) {
      return permit.deployment().orElseThrow();
    }
  }

  private static String change(String name, String json) throws Exception {
    var reply = SHOP.post(ENDPOINT + "/" + name, json.replace('\'', '"'));
    assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    return reply.body();
  }

  @Test
  void theModeIsSwitchedWithoutARevision() throws Exception {
    try {
      assertThat(change("observed", "{'mode': 'enforce'}")).contains("\"mode\":\"ENFORCE\"");
      assertThat(SHOP.get("/call?model=observed").statusCode()).isEqualTo(429);
    } finally {
      change("observed", "{'mode': 'OBSERVE'}");
    }

    assertThat(SHOP.get("/call?model=observed").body()).isEqualTo(ANSWER);
    assertThat(SHOP.bulkhead("observed").limits().revision()).isZero();
  }

  @Test
  void theStateIsExplainedInWords() {
    var reply = SHOP.get(ENDPOINT + "/private/explain");

    assertThat(reply.headers().firstValue("content-type").orElseThrow()).startsWith("text/plain");
    assertThat(reply.body())
        .startsWith(SHOP.bulkhead("private").explain().lines().findFirst().orElseThrow());
  }

  @Test
  void healthIsAComponentOfTheApplications() {
    assertThat(
            read("/actuator/health")
                .at("/components/llmBulkheads/details/observed/mode")
                .asString())
        .isEqualTo("OBSERVE");
  }

  @Test
  void anotherEndpointsBadBodyIsNotOursToExplain() throws Exception {
    var reply = SHOP.post("/actuator/loggers/none", "{");

    assertThat(reply.statusCode()).isEqualTo(400);
    assertThat(reply.body()).doesNotContain("maxConcurrent");
  }

  @Test
  void aSpentQuotaCanBeReset() throws Exception {
    takeSlot(SHOP.bulkhead("spent")).close();
    assertThat(SHOP.delete(ENDPOINT + "/spent/limits").statusCode()).isEqualTo(400);
    assertThat(SHOP.get("/call?model=spent").statusCode()).isEqualTo(429);

    assertThat(SHOP.delete(ENDPOINT + "/spent/spent-quota").statusCode()).isEqualTo(200);

    assertThat(SHOP.get("/call?model=spent").body()).isEqualTo(ANSWER);
  }

  @Test
  void metersBindByThemselves() {
    try (Permit _ = takeSlot(queued)) {
      var meters = SHOP.bean(MeterRegistry.class);
      assertThat(meters.get("llm.bulkhead.slots.used").tag("bulkhead", "queued").gauge().value())
          .isEqualTo(1);
      assertThat(meters.get("llm.bulkhead.admission").tag("bulkhead", "queued").timers())
          .isNotEmpty();
    }
  }
}
