package dev.llmbulkhead.recipes;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.httpclient.BulkheadHttpClient;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;

public final class JdkRecipe {
  private JdkRecipe() {}

  public static void main(String[] args) throws Exception {
    String baseUrl = args[0] + "/v1";
    String apiKey = "key";
    String json = "{\"model\":\"gpt-4o\",\"messages\":[{\"role\":\"user\",\"content\":\"Hello\"}]}";
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(200_000).build();

    HttpClient client = BulkheadHttpClient.protect(HttpClient.newHttpClient(), bulkhead);

    HttpRequest request =
        HttpRequest.newBuilder(URI.create(baseUrl + "/chat/completions"))
            .header("Authorization", "Bearer " + apiKey)
            .POST(BodyPublishers.ofString(json))
            .build();
    String reply = client.send(request, BodyHandlers.ofString()).body();

    System.out.println(reply + " consumed " + bulkhead.stats().counters().consumedTokens());
    client.close();
  }
}
