package dev.llmbulkhead.spring.ai;

import com.openai.client.OpenAIClient;
import com.openai.client.OpenAIClientAsync;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import java.util.Map;
import org.springframework.ai.chat.prompt.ChatOptions;
import org.springframework.ai.openai.OpenAiChatModel;
import org.springframework.ai.openai.OpenAiChatOptions;
import org.springframework.ai.openai.OpenAiEmbeddingModel;

/** OpenAI, Azure and compatible servers. Images, audio and moderation have quotas of their own. */
final class OpenAiVendor implements Vendor {
  @Override
  public boolean canProtect(Object model) {
    return model instanceof OpenAiChatModel || model instanceof OpenAiEmbeddingModel;
  }

  @Override
  public void protect(Object model, HttpBulkhead routes) {
    if (model instanceof OpenAiChatModel) {
      ModelFields.protectClient(
          model, OpenAIClientAsync.class, client -> BulkheadOpenAi.protect(client, routes));
    }
    ModelFields.protectClient(
        model, OpenAIClient.class, client -> BulkheadOpenAi.protect(client, routes));
  }

  @Override
  public ChatOptions withHeaders(ChatOptions options, Map<String, String> headers) {
    return options instanceof OpenAiChatOptions ours
        ? ours.mutate().combineWith(OpenAiChatOptions.builder().customHeaders(headers)).build()
        : options;
  }
}
