package dev.llmbulkhead.recipes;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.okhttp.BulkheadOkHttp;
import okhttp3.Call;
import okhttp3.MediaType;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

public final class OkHttpRecipe {
  private OkHttpRecipe() {}

  public static void main(String[] args) throws Exception {
    String baseUrl = args[0] + "/v1";
    String apiKey = "key";
    String json = "{\"model\":\"gpt-4o\",\"messages\":[{\"role\":\"user\",\"content\":\"Hello\"}]}";
    LlmBulkhead bulkhead = LlmBulkhead.builder("gpt-4o", 10).tokenBudget(200_000).build();

    Call.Factory client = BulkheadOkHttp.protect(new OkHttpClient(), bulkhead);

    Request request =
        new Request.Builder()
            .url(baseUrl + "/chat/completions")
            .header("Authorization", "Bearer " + apiKey)
            .post(RequestBody.create(json, MediaType.get("application/json")))
            .build();
    try (Response response = client.newCall(request).execute()) {
      BulkheadOkHttp.rejectionOf(response).ifPresent(System.out::println);
      System.out.print(response.body().string());
    }

    System.out.println(" consumed " + bulkhead.stats().counters().consumedTokens());
  }
}
