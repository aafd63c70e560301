package dev.llmbulkhead.recipes;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;

public final class OpenAiRecipe {
  private OpenAiRecipe() {}

  public static void main(String[] args) {
    String baseUrl = args[0] + "/v1";
    String apiKey = "key";
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(200_000).build();

    OpenAIClient bare = OpenAIOkHttpClient.builder().baseUrl(baseUrl).apiKey(apiKey).build();
    OpenAIClient client = BulkheadOpenAi.protect(bare, bulkhead);

    var params = ChatCompletionCreateParams.builder().model("gpt-4o").addUserMessage("Hello");
    var reply = client.chat().completions().create(params.build());

    System.out.println(reply + " consumed " + bulkhead.stats().counters().consumedTokens());
    client.close();
  }
}
