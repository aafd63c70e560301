package dev.llmbulkhead.recipes;

import com.google.genai.Client;
import com.google.genai.types.HttpOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.genai.BulkheadGenAi;

public final class GenAiRecipe {
  private GenAiRecipe() {}

  public static void main(String[] args) {
    LlmBulkhead bulkhead = LlmBulkhead.builder("gemini-2.5-flash", 10).tokenBudget(200_000).build();
    HttpOptions local = HttpOptions.builder().baseUrl(args[0]).build();
    Client.Builder builder = Client.builder().vertexAI(false).apiKey("key").httpOptions(local);

    Client client = BulkheadGenAi.protect(builder.build(), bulkhead);

    var reply = client.models.generateContent("gemini-2.5-flash", "Hello", null);

    System.out.print(reply.text());
    System.out.println(" consumed " + bulkhead.stats().counters().consumedTokens());
    client.close();
  }
}
