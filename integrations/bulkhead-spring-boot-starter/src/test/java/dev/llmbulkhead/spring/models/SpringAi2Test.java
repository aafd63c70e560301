package dev.llmbulkhead.spring.models;

import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.autoconfigure.LlmBulkheadAutoConfiguration;
import io.micrometer.observation.ObservationRegistry;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.ollama.OllamaChatModel;
import org.springframework.ai.ollama.api.OllamaApi;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.SimpleCommandLinePropertySource;

/** The models of Spring AI 2 that call through neither OpenAI's SDK nor Anthropic's. */
class SpringAi2Test extends ModelScenarios {
  @AutoClose
  private final SimulatedProvider provider = SimulatedProvider.builder().outputTokens(5).start();

  @AutoClose private final OllamaServer ollama = new OllamaServer();

  @AutoClose
  private final AnnotationConfigApplicationContext context =
      new AnnotationConfigApplicationContext();

  SpringAi2Test() {
    var arguments = new SimpleCommandLinePropertySource(BULKHEAD.toArray(String[]::new));
    context.getEnvironment().getPropertySources().addFirst(arguments);
    context.register(LlmBulkheadAutoConfiguration.class);
    OllamaApi api = OllamaApi.builder().baseUrl(ollama.url()).build();
    for (String name : new String[] {"ollama", "sharesItsClients"}) {
      context.registerBean(
          name, OllamaChatModel.class, () -> OllamaChatModel.builder().ollamaApi(api).build());
    }
    context.registerBean(
        "gemini",
        ChatModel.class,
        () -> HandBuilt.gemini(provider.uri().toString(), ObservationRegistry.NOOP));
    context.refresh();
  }

  @Override
  ApplicationContext context() {
    return context;
  }

  @Override
  Stream<String> models() {
    return Stream.of("ollama", "gemini");
  }
}
