package com.example.app;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;

final class Anthropic implements Client {
  private static final MessageCreateParams HELLO =
      MessageCreateParams.builder()
          .model("claude-opus-5")
          .maxTokens(50)
          .addUserMessage("Hello")
          .build();

  private AnthropicClient client;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    AnthropicClient bare = AnthropicOkHttpClient.builder().baseUrl(PROVIDER).apiKey("key").build();
    client = BulkheadAnthropic.protect(bare, bulkhead);
    return bulkhead;
  }

  @Override
  public String call() {
    return client.messages().create(HELLO).content().getFirst().asText().text();
  }

  @Override
  public long stream() throws Exception {
    try (var events = client.messages().createStreaming(HELLO)) {
      return events.stream().toList().size();
    }
  }
}
