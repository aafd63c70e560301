package dev.llmbulkhead.spring.ai;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.AnthropicClientAsync;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;
import dev.llmbulkhead.http.HttpBulkhead;
import java.util.Map;
import org.springframework.ai.anthropic.AnthropicChatModel;
import org.springframework.ai.anthropic.AnthropicChatOptions;
import org.springframework.ai.chat.prompt.ChatOptions;

/** Anthropic, and the clouds that its SDK reaches. */
final class AnthropicVendor implements Vendor {
  @Override
  public boolean canProtect(Object model) {
    return model instanceof AnthropicChatModel;
  }

  @Override
  public void protect(Object model, HttpBulkhead routes) {
    ModelFields.protectClient(
        model, AnthropicClient.class, client -> BulkheadAnthropic.protect(client, routes));
    ModelFields.protectClient(
        model, AnthropicClientAsync.class, client -> BulkheadAnthropic.protect(client, routes));
    // Otherwise a stream opens with the blocking client, on Reactor's bounded pool. Waiters would
    // fill that pool, hiding the rest of the load and starving the streams that they wait for.
    ModelFields.turnOn(model, "streamWithAsyncClient");
  }

  @Override
  public ChatOptions withHeaders(ChatOptions options, Map<String, String> headers) {
    return options instanceof AnthropicChatOptions ours
        ? ours.mutate().combineWith(AnthropicChatOptions.builder().httpHeaders(headers)).build()
        : options;
  }
}
