package dev.llmbulkhead.spring.models;

import com.google.genai.Client;
import com.google.genai.types.HttpOptions;
import io.micrometer.observation.ObservationRegistry;
import org.springframework.ai.chat.model.ChatModel;
import org.springframework.ai.google.genai.GoogleGenAiChatModel;
import org.springframework.ai.ollama.OllamaChatModel;
import org.springframework.ai.ollama.api.OllamaApi;

/** Models as an application builds them itself, on Spring AI 1.1 and 2. */
final class HandBuilt {
  private HandBuilt() {}

  static ChatModel ollama(String url, ObservationRegistry registry) {
    OllamaApi api = OllamaApi.builder().baseUrl(url).build();
    return OllamaChatModel.builder().ollamaApi(api).observationRegistry(registry).build();
  }

  static ChatModel gemini(String url, ObservationRegistry registry) {
    HttpOptions address = HttpOptions.builder().baseUrl(url).build();
    return GoogleGenAiChatModel.builder()
        .genAiClient(Client.builder().apiKey("own-secret").httpOptions(address).build())
        .observationRegistry(registry)
        .build();
  }
}
