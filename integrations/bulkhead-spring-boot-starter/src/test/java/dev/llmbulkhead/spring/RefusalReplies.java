package dev.llmbulkhead.spring;

import static dev.llmbulkhead.spring.InShop.takeSlot;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;

import dev.llmbulkhead.Permit;
import java.io.IOException;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/** How a refusal leaves a controller, on either web stack. */
interface RefusalReplies {
  Running shop();

  static JsonNode problemIn(HttpResponse<String> reply, int status, String reason) {
    assertThat(reply.statusCode()).isEqualTo(status);
    assertThat(reply.headers().firstValue("content-type")).contains("application/problem+json");
    JsonNode problem = JsonMapper.shared().readTree(reply.body());
    assertThat(problem.propertyNames())
        .containsExactlyInAnyOrder("title", "status", "detail", "instance", "reason", "retryable");
    assertThat(problem.get("reason").asString()).isEqualTo(reason);
    assertThat(problem.get("detail").asString()).as("no figures").doesNotContainPattern("\\d");
    return problem;
  }

  @ParameterizedTest
  @ValueSource(strings = {"/call?model=strict", "/stream?model=strict", "/wrapped"})
  default void aRefusalIsA429WithNoGuessAtAWait(String path) {
    String accept = path.startsWith("/stream") ? "text/event-stream" : "*/*";
    try (Permit _ = takeSlot(shop().bulkhead("strict"))) {
      HttpResponse<String> reply = shop().get(path, "accept", accept);

      assertThat(problemIn(reply, 429, "concurrency_limit").get("retryable").asBoolean()).isTrue();
      assertThat(reply.headers().firstValue("retry-after")).isEmpty();
    }
  }

  @Test
  default void aCallWithoutATenantIsA403WhereOneIsRequired() {
    JsonNode problem = problemIn(shop().get("/nobody"), 403, "no_tenant");

    assertThat(problem.get("retryable").asBoolean()).isFalse();
    assertThat(shop().get("/call?model=private").statusCode()).isEqualTo(200);
  }

  @ParameterizedTest
  @ValueSource(strings = {"/plan/call", "/plan/stream"})
  default void aCallerOfAnUnknownClassIsA403(String path) {
    JsonNode problem = problemIn(shop().get(path + "?plan=gold"), 403, "unknown_class");

    assertThat(problem.get("retryable").asBoolean()).isFalse();
    assertThat(shop().get(path + "?plan=bulk").statusCode()).isEqualTo(200);
  }

  @Test
  default void otherBadArgumentsKeepTheirStatus() {
    assertThat(shop().get("/plan/number?plan=gold").statusCode()).isEqualTo(400);
    assertThat(shop().get("/plan/number?plan=1").statusCode()).isEqualTo(500);
  }

  @Test
  default void aQuotaSaysWhenToRetry() {
    assertThat(shop().get("/call?model=metered-1").body()).isEqualTo(InShop.ANSWER);

    HttpResponse<String> reply = shop().get("/call?model=metered-1");

    problemIn(reply, 429, "rate_limit");
    assertThat(reply.headers().firstValueAsLong("retry-after").orElseThrow())
        .isBetween(86_000L, 86_400L);
  }

  @Test
  default void aReplyThatHasBegunIsBrokenOffAndNotMadeToLookWhole() {
    assertThatException()
        .isThrownBy(() -> shop().get("/late"))
        .withCauseInstanceOf(IOException.class);
  }

  @Test
  default void aCallThatCanNeverFitIsNotRetryable() {
    JsonNode problem = problemIn(shop().get("/large"), 429, "budget_limit");

    assertThat(problem.get("retryable").asBoolean()).isFalse();
  }
}
