package dev.llmbulkhead.spring.ai;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.AnthropicClientAsync;
import com.google.genai.Client;
import com.openai.client.OpenAIClient;
import com.openai.client.OpenAIClientAsync;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.bedrock.BulkheadBedrock;
import dev.llmbulkhead.genai.BulkheadGenAi;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.springweb.BulkheadRestClient;
import dev.llmbulkhead.springweb.BulkheadWebClient;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;
import org.springframework.web.client.RestClient;
import org.springframework.web.reactive.function.client.WebClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient;
import software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient;

/** The adapter of each client that Spring AI's models call through. */
final class Adapters {
  /** Returns a client whose calls go where the routes say. */
  interface Adapter extends BiFunction<Object, HttpBulkhead, Object> {}

  private Adapters() {}

  /** Types are told by name, so that only the libraries that an application has are linked to. */
  static @Nullable Adapter of(Class<?> type) {
    return switch (type.getName()) {
      case "com.openai.client.OpenAIClient" ->
          (client, routes) -> BulkheadOpenAi.protect((OpenAIClient) client, routes);
      case "com.openai.client.OpenAIClientAsync" ->
          (client, routes) -> BulkheadOpenAi.protect((OpenAIClientAsync) client, routes);
      case "com.anthropic.client.AnthropicClient" ->
          (client, routes) -> BulkheadAnthropic.protect((AnthropicClient) client, routes);
      case "com.anthropic.client.AnthropicClientAsync" ->
          (client, routes) -> BulkheadAnthropic.protect((AnthropicClientAsync) client, routes);
      case "org.springframework.web.client.RestClient" ->
          (client, routes) -> BulkheadRestClient.protect((RestClient) client, routes);
      case "org.springframework.web.reactive.function.client.WebClient" ->
          (client, routes) ->
              TraceParents.OfWebClient.addTo(BulkheadWebClient.protect((WebClient) client, routes));
      case "com.google.genai.Client" ->
          (client, routes) -> BulkheadGenAi.protect((Client) client, routes);
      case "software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeClient" ->
          (client, routes) -> BulkheadBedrock.protect((BedrockRuntimeClient) client, routes);
      case "software.amazon.awssdk.services.bedrockruntime.BedrockRuntimeAsyncClient" ->
          (client, routes) -> BulkheadBedrock.protect((BedrockRuntimeAsyncClient) client, routes);
      default -> null;
    };
  }
}
