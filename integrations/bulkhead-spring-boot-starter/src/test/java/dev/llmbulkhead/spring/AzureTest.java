package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.spring.config.ConfiguredBulkheads;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.logging.SimpleFormatter;
import org.junit.jupiter.api.Test;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.openai.OpenAiChatOptions;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

/** Azure's requests name a deployment, such as {@code prod-east}, where others name the model. */
class AzureTest {
  private static final String HOST = "http://127.0.0.1:1";

  private static Bulkheads protect(OpenAiChatOptions.Builder options, String... otherModels) {
    var properties = new HashMap<String, Object>();
    properties.put("llm-bulkhead.bulkheads.chat.models", "gpt-4o*");
    properties.put("llm-bulkhead.bulkheads.chat.max-concurrent", 1);
    properties.put("llm-bulkhead.bulkheads.other.models", String.join(",", otherModels));
    properties.put("llm-bulkhead.bulkheads.other.max-concurrent", 1);
    var environment = new StandardEnvironment();
    environment.getPropertySources().addFirst(new MapPropertySource("test", properties));
    var bulkheads = new ConfiguredBulkheads(environment, new DefaultListableBeanFactory());
    bulkheads.protect(OpenAiChatModel.builder().options(options.apiKey("key").build()).build());
    return bulkheads;
  }

  private static OpenAiChatOptions.Builder deployment() {
    return OpenAiChatOptions.builder().baseUrl(HOST).model("gpt-4o").deploymentName("prod-east");
  }

  private static String route(Bulkheads bulkheads) {
    return bulkheads.routes().bulkheadFor("prod-east").orElseThrow().name();
  }

  @Test
  void aDeploymentCountsAsItsModelUnlessItIsNamedItself() {
    assertThat(route(protect(deployment()))).isEqualTo("chat");
    assertThat(route(protect(deployment(), "*"))).isEqualTo("chat");
    assertThat(route(protect(deployment(), "prod-*"))).isEqualTo("other");
  }

  @Test
  void soDoesOneThatStandsOnlyInTheUrl() {
    var options =
        OpenAiChatOptions.builder().baseUrl(HOST + "/openai/deployments/prod-east").model("gpt-4o");

    assertThat(route(protect(options))).isEqualTo("chat");
  }

  @Test
  void whereItsModelIsUnknownStartUpSaysWhatToAdd() {
    Logger logger = Logger.getLogger("dev.llmbulkhead.spring.config.ModelRoutes");
    List<String> logged = new ArrayList<>();
    logger.setLevel(Level.WARNING);
    logger.setFilter(entry -> !logged.add(new SimpleFormatter().formatMessage(entry)));
    try {
      protect(OpenAiChatOptions.builder().baseUrl(HOST).model("prod-east"));
    } finally {
      logger.setFilter(null);
    }

    assertThat(logged)
        .singleElement()
        .asString()
        .contains("add \"prod-east\" to llm-bulkhead.bulkheads.NAME.models");
  }
}
