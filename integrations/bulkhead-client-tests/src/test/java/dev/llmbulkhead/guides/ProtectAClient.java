package dev.llmbulkhead.guides;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;

/** The code of {@code docs/guides/protect-a-client.md}. */
public class ProtectAClient {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50)
            .quota(Quota.openAi().requestsPerMinute(5_000).tokensPerMinute(450_000))
            .fairQueue(500)
            .queueTimeout(Duration.ofSeconds(10))
            .build();
    OpenAIClient client = BulkheadOpenAi.protect(OpenAIOkHttpClient.fromEnv(), bulkhead);

    var question =
        ChatCompletionCreateParams.builder()
            .model("gpt-4o")
            .maxCompletionTokens(500)
            .addUserMessage("Why is the sky blue?")
            .build();
    try {
      var reply = client.chat().completions().create(question);
      System.out.println(reply.choices().getFirst().message().content().orElse(""));
    } catch (BulkheadRejectedException refused) {
      System.out.println(refused.getMessage());
    }
    System.out.println(bulkhead.explain());
    client.close();
  }
}
