package dev.llmbulkhead.spring.models;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.genai.Client;
import com.google.genai.types.HttpOptions;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.simulator.SimulatedProvider;
import dev.llmbulkhead.spring.CallerResolver;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.embedding.EmbeddingModel;
import org.springframework.ai.model.chat.client.autoconfigure.ChatClientBuilderConfigurer;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ApplicationContext;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.web.client.RestClient;
import software.amazon.awssdk.auth.credentials.AwsCredentialsProvider;
import software.amazon.awssdk.http.Protocol;
import software.amazon.awssdk.http.nio.netty.NettyNioAsyncHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;

/**
 * Boot 3.5 with every model of Spring AI 1.1 that is covered, as its own starters configure them.
 */
class SpringAi1Test extends ModelScenarios {
  static {
    // Bedrock's model looks for a region whatever it is given, and must not ask a metadata service.
    System.setProperty("aws.region", "us-east-1");
    System.setProperty("aws.disableEc2Metadata", "true");
  }

  @AutoClose
  private static final SimulatedProvider PROVIDER =
      SimulatedProvider.builder().outputTokens(5).start();

  @AutoClose private final OllamaServer ollama = new OllamaServer();
  @AutoClose private final ConfigurableApplicationContext context = start();

  /** These three clients have no property for their address. */
  @SpringBootConfiguration(proxyBeanMethods = false)
  @EnableAutoConfiguration
  static class Application {
    @Bean
    Client gemini() {
      HttpOptions address = HttpOptions.builder().baseUrl(PROVIDER.uri().toString()).build();
      return Client.builder().apiKey("key").httpOptions(address).build();
    }

    @Bean
    BedrockRuntimeClient bedrock(AwsCredentialsProvider credentials) {
      return BedrockRuntimeClient.builder()
          .endpointOverride(PROVIDER.uri())
          .region(Region.US_EAST_1)
          .credentialsProvider(credentials)
          .build();
    }

    @Bean
    BedrockRuntimeAsyncClient asyncBedrock(AwsCredentialsProvider credentials) {
      return BedrockRuntimeAsyncClient.builder()
          .endpointOverride(PROVIDER.uri())
          .httpClientBuilder(NettyNioAsyncHttpClient.builder().protocol(Protocol.HTTP1_1))
          .region(Region.US_EAST_1)
          .credentialsProvider(credentials)
          .build();
    }

    @Bean
    CallerResolver resolver() {
      return (_, _) -> Caller.ofTenant("resolved");
    }
  }

  private ConfigurableApplicationContext start() {
    Stream<String> vendors =
        Stream.of("openai", "anthropic", "mistralai", "deepseek")
            .flatMap(
                name -> Stream.of(name + ".api-key=key", name + ".base-url=" + PROVIDER.uri()));
    Stream<String> others =
        Stream.of(
            "mistralai.chat.base-url=" + PROVIDER.uri(),
            "deepseek.chat.completions-path=/v1/chat/completions",
            "openai.chat.options.stream-usage=true",
            "ollama.base-url=" + ollama.url(),
            "google.genai.api-key=key",
            "bedrock.aws.access-key=key",
            "bedrock.aws.secret-key=secret",
            "bedrock.converse.chat.options.model=amazon.nova-lite-v1:0",
            "bedrock.converse.chat.options.max-tokens=100",
            "model.embedding=openai");
    Stream<String> server =
        Stream.of(
            "--server.address=127.0.0.1",
            "--server.port=0",
            "--management.endpoints.web.exposure.include=health,llmbulkheads",
            "--management.endpoint.health.show-details=always",
            "--management.endpoint.llmbulkheads.access=unrestricted");
    return SpringApplication.run(
        Application.class,
        Stream.of(
                BULKHEAD.stream(),
                server,
                Stream.concat(vendors, others).map("--spring.ai."::concat))
            .flatMap(each -> each)
            .toArray(String[]::new));
  }

  @Override
  ApplicationContext context() {
    return context;
  }

  @Override
  Stream<String> models() {
    return Stream.of(
            "openAi", "anthropic", "ollama", "mistralAi", "deepSeek", "bedrockProxy", "googleGenAi")
        .map(vendor -> vendor + "ChatModel");
  }

  @Test
  void theResolverSpeaksForAConfiguredChatClientAndForEmbeddings() {
    ChatClient.Builder builder =
        ChatClient.builder(context.getBean("openAiChatModel", ChatModel.class));
    ChatClient chat = context.getBean(ChatClientBuilderConfigurer.class).configure(builder).build();

    chat.prompt("Hello").stream().content().blockLast();
    context.getBean(EmbeddingModel.class).embed("ships");

    assertThat(tenantsAdmitted())
        .isEqualTo(List.of(Optional.of("resolved"), Optional.of("resolved")));
  }

  @Test
  void actuatorChangesOneLimitAndShowsAll() {
    assertThat(change(Map.of("maxQueue", 12, "mode", "enforce")))
        .contains("\"maxQueue\":12", "\"tokenBudget\":900000");
  }

  @Test
  void actuatorGivesAReasonWithEvery400() {
    assertThat(change(Map.of("mode", "lax"))).contains("reason", "enforce or observe");
    assertThat(change(Map.of("maxQueue", 1, "mod", "observe"))).contains("'mod' is unknown");
    assertThat(change(Map.of("spend", List.of("1 per day")))).contains("one JSON object");
  }

  @Test
  void actuatorExplainsAndShowsHealth() {
    assertThat(actuator().get().uri("/llmbulkheads/all/explain").retrieve().body(String.class))
        .startsWith("Bulkhead 'all' enforces");
    assertThat(actuator().get().uri("/health/llmBulkheads").retrieve().body(String.class))
        .contains("\"status\":\"UP\"", "\"problems\":[]");
  }

  private String change(Map<String, ?> arguments) {
    return actuator()
        .post()
        .uri("/llmbulkheads/all")
        .body(arguments)
        .exchange((_, reply) -> reply.bodyTo(String.class));
  }

  private RestClient actuator() {
    String port = context.getEnvironment().getProperty("local.server.port");
    return RestClient.create("http://127.0.0.1:" + port + "/actuator");
  }
}
