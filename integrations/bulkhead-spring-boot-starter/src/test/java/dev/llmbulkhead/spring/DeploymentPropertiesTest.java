package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.Reply;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import dev.llmbulkhead.spring.config.StarterProperties;
import dev.llmbulkhead.spring.web.Replies;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.NestedExceptionUtils;
import org.springframework.core.env.MapPropertySource;

class DeploymentPropertiesTest {
  private static final String UNDER = "llm-bulkhead.bulkheads.chat.deployments.";

  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {}

  @Test
  void theManualsDeploymentsServeAndActuatorDrainsThemAndShowsNoKey() throws Exception {
    String yaml = Manual.yamlWith("provider: azure");
    try (var azure = SimulatedProvider.builder().outputTokens(5).start();
        var anthropic = SimulatedProvider.builder().outputTokens(5).start();
        var app =
            new Running(
                Application.class,
                Manual.locationOf(yaml),
                "spring.main.web-application-type=servlet",
                "management.endpoints.web.exposure.include=llmbulkheads,configprops",
                "management.endpoint.llmbulkheads.access=unrestricted",
                "EAST_KEY=east-secret",
                "WEST_KEY=west-secret",
                "ANTHROPIC_KEY=claude-secret",
                UNDER + "east.endpoint=" + azure.uri(),
                UNDER + "west.endpoint=" + azure.uri(),
                UNDER + "claude.endpoint=" + anthropic.uri())) {
      LlmBulkhead bulkhead = app.bulkhead("chat");
      assertThat(bulkhead.limits().deployments())
          .containsEntry(
              "claude",
              Deployment.of(Quota.anthropic().inputTokensPerMinute(400_000))
                  .withModel("claude-sonnet-4-5")
                  .withMaxConcurrent(20)
                  .withContextLimit(200_000)
                  .withTier(1, Duration.ofSeconds(2)));
      String path = "/actuator/llmbulkheads/chat";
      app.post(path, "{\"deployment\": \"east\", \"draining\": true}");
      azure.enqueue(Reply.status(401));

      String answer = app.bean(ChatClient.Builder.class).build().prompt("Hello").call().content();

      assertThat(answer).isEqualTo(InShop.ANSWER);
      assertThat(azure.calls())
          .singleElement()
          .matches(it -> it.headers().containsValue("west-secret"));
      assertThat(app.provider.calls()).isEmpty();
      assertThat(app.get(path).body())
          .containsPattern("\"west\":\\{\"failed\":1,\"inFlight\":0,\"out\":")
          .contains("\"draining\":true")
          .doesNotContain("secret");
      assertThat(app.get("/actuator/configprops").body()).doesNotContain("-secret");
      assertThat(StarterProperties.of(app.context.getEnvironment()).toString())
          .doesNotContain("secret");

      var nowhere = CallOptions.defaults().withDeployments(Set.of());
      var refusal = (Rejection) bulkhead.acquire(LlmRequest.builder().user("Hi").build(), nowhere);
      assertThat(Replies.to(refusal).getStatusCode().value()).isEqualTo(503);
      assertThat(Replies.to(refusal).getBody()).asString().contains("no deployment");
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a.provider=azure a.model=m | a: endpoint is not set
          a.provider=azure a.endpoint=http://localhost | a: deployment-name or model is not set
          a.provider=bedrock | a: region is not set
          a.endpoint=http://localhost | a: provider is not set
          a.provider=openai a.endpoint=http://me:secret@localhost | a.endpoint: A target's URL
          a.api-key=sécret | a.api-key: A target's key
          a.api-key= | a.api-key: A target's key
          a.api-key=${NO_SUCH_KEY} | a: api-key has a placeholder
          a.provider=openai a.api-version=1 | a: api-version is set, but is only for
          a.spill-after=2s | a: spill-after is set, but needs a tier
          a.tier=-1 | a: tier is -1
          a.quota.tokens-per-minute=-1 | a.quota: tokens-per-minute
          a.key=secret | a.key is not a known key
          a.provider=openai b.provider=anthropic c.tier=1 | c: provider is not set
          a.provider=openai b.provider=anthropic | a: provider is openai, but there is no OpenAiChatModel
          """)
  void aMistakeStopsStartUpAndNamesItsPropertyButNoSecret(String given, String complaint) {
    var properties = new LinkedHashMap<String, Object>();
    properties.put("llm-bulkhead.bulkheads.chat.max-concurrent", 1);
    for (String property : given.split(" ", -1)) {
      String[] parts = property.split("=", 2);
      properties.put(UNDER + parts[0], parts[1]);
    }
    try (var context = new AnnotationConfigApplicationContext()) {
      context
          .getEnvironment()
          .getPropertySources()
          .addFirst(new MapPropertySource("t", properties));
      context.register(LlmBulkheadAutoConfiguration.class);

      assertThat(NestedExceptionUtils.getMostSpecificCause(catchThrowable(context::refresh)))
          .hasMessageContaining(UNDER + complaint)
          .hasMessageNotContaining("cret");
    }
  }
}
