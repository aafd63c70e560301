package com.example.app;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import com.openai.models.chat.completions.ChatCompletionStreamOptions;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;

final class OpenAi implements Client {
  private OpenAIClient client;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    OpenAIClient bare =
        OpenAIOkHttpClient.builder().baseUrl(PROVIDER + "/v1").apiKey("key").build();
    client = BulkheadOpenAi.protect(bare, bulkhead);
    return bulkhead;
  }

  @Override
  public String call() {
    var reply = client.chat().completions().create(hello().build());
    return reply.choices().getFirst().message().content().orElseThrow();
  }

  @Override
  public long stream() throws Exception {
    var params =
        hello().streamOptions(ChatCompletionStreamOptions.builder().includeUsage(true).build());
    try (var chunks = client.chat().completions().createStreaming(params.build())) {
      return chunks.stream().toList().size();
    }
  }

  private static ChatCompletionCreateParams.Builder hello() {
    return ChatCompletionCreateParams.builder().model("gpt-4o").addUserMessage("Hello");
  }
}
