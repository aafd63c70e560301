package com.example.app;

import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.chat.StreamingChatModel;
import dev.langchain4j.model.chat.response.ChatResponse;
import dev.langchain4j.model.chat.response.StreamingChatResponseHandler;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.langchain4j.model.openai.OpenAiStreamingChatModel;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;
import java.util.concurrent.CompletableFuture;

final class LangChain4j implements Client {
  private ChatModel model;
  private StreamingChatModel streaming;

  @Override
  public LlmBulkhead start(BulkheadBuilder builder) {
    LlmBulkhead bulkhead = builder.build();
    model =
        OpenAiChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
            .baseUrl(PROVIDER + "/v1")
            .apiKey("key")
            .modelName("gpt-4o")
            .build();
    streaming =
        OpenAiStreamingChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
            .baseUrl(PROVIDER + "/v1")
            .apiKey("key")
            .modelName("gpt-4o")
            .build();
    return bulkhead;
  }

  @Override
  public String call() {
    return model.chat("Hello");
  }

  @Override
  public long stream() {
    var end = new CompletableFuture<Long>();
    streaming.chat(
        "Hello",
        new StreamingChatResponseHandler() {
          private long pieces;

          @Override
          public void onPartialResponse(String piece) {
            pieces++;
          }

          @Override
          public void onCompleteResponse(ChatResponse response) {
            end.complete(pieces);
          }

          @Override
          public void onError(Throwable failure) {
            end.completeExceptionally(failure);
          }
        });
    return end.join();
  }
}
