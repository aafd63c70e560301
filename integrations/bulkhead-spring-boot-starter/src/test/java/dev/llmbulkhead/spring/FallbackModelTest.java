package dev.llmbulkhead.spring;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.spring.config.ConfiguredBulkheads;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.openai.OpenAiChatOptions;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.core.env.MapPropertySource;
import org.springframework.core.env.StandardEnvironment;

class FallbackModelTest {
  private static final String HOST = "http://127.0.0.1:1";

  @ParameterizedTest
  @CsvSource({"anthropic, openai, 0", "openai, anthropic, 1"})
  void onlyThePreferredProvidersDefaultModelNeedsABulkhead(
      String first, String second, int warnings) {
    var properties = new HashMap<String, Object>();
    String chat = "llm-bulkhead.bulkheads.chat.";
    properties.put(chat + "models", "claude-*");
    properties.put(chat + "max-concurrent", 1);
    for (String provider : List.of(first, second)) {
      String deployment = chat + "deployments." + provider;
      properties.put(deployment + ".provider", provider);
      properties.put(deployment + ".endpoint", HOST);
      properties.put(deployment + ".api-key", "key");
      properties.put(deployment + ".model", "its-model");
      properties.put(deployment + ".tier", provider.equals(first) ? 0 : 1);
    }
    var environment = new StandardEnvironment();
    environment.getPropertySources().addFirst(new MapPropertySource("test", properties));
    var options = OpenAiChatOptions.builder().baseUrl(HOST).apiKey("key").model("gpt-4o").build();
    Logger logger = Logger.getLogger("dev.llmbulkhead.spring.config.ModelRoutes");
    List<String> logged = new ArrayList<>();
    logger.setLevel(Level.WARNING);
    logger.setFilter(entry -> !logged.add(entry.getMessage()));

    try (var bulkheads = new ConfiguredBulkheads(environment, new DefaultListableBeanFactory())) {
      bulkheads.protect(OpenAiChatModel.builder().options(options).build());
    } finally {
      logger.setFilter(null);
    }

    assertThat(logged).hasSize(warnings);
  }
}
