package dev.llmbulkhead.recipes;

import com.anthropic.client.AnthropicClient;
import com.anthropic.client.okhttp.AnthropicOkHttpClient;
import com.anthropic.models.messages.MessageCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.anthropic.BulkheadAnthropic;

public final class AnthropicRecipe {
  private AnthropicRecipe() {}

  public static void main(String[] args) {
    String baseUrl = args[0];
    String apiKey = "key";
    LlmBulkhead bulkhead = LlmBulkhead.builder("claude-opus-5", 10).tokenBudget(200_000).build();

    AnthropicClient bare = AnthropicOkHttpClient.builder().baseUrl(baseUrl).apiKey(apiKey).build();
    AnthropicClient client = BulkheadAnthropic.protect(bare, bulkhead);

    var params = MessageCreateParams.builder().model("claude-opus-5").maxTokens(500);
    var reply = client.messages().create(params.addUserMessage("Hello").build());

    System.out.println(reply + " consumed " + bulkhead.stats().counters().consumedTokens());
    client.close();
  }
}
