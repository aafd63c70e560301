package dev.llmbulkhead.recipes;

import dev.langchain4j.model.chat.ChatModel;
import dev.langchain4j.model.openai.OpenAiChatModel;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.langchain4j.BulkheadLangChain4j;

public final class LangChain4jRecipe {
  private LangChain4jRecipe() {}

  public static void main(String[] args) {
    String baseUrl = args[0] + "/v1";
    String apiKey = "key";
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(200_000).build();

    ChatModel model =
        OpenAiChatModel.builder()
            .httpClientBuilder(BulkheadLangChain4j.httpClientBuilder(bulkhead))
            .baseUrl(baseUrl)
            .apiKey(apiKey)
            .modelName("gpt-4o")
            .build();
    String reply = model.chat("Hello");

    System.out.println(reply + " consumed " + bulkhead.stats().counters().consumedTokens());
  }
}
