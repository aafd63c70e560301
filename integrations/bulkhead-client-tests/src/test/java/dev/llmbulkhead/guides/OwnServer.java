package dev.llmbulkhead.guides;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import java.time.Duration;

/** The code of {@code docs/guides/self-hosted-server.md}. */
public class OwnServer {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("qwen3", 500) // only a ceiling
            .adaptiveConcurrency()
            .fairQueue(1_000)
            .queueTimeout(Duration.ofSeconds(30))
            .build();
    OpenAIClient bare = OpenAIOkHttpClient.builder().baseUrl(args[0]).apiKey("unused").build();
    OpenAIClient client = BulkheadOpenAi.protect(bare, bulkhead);

    var question = ChatCompletionCreateParams.builder().model("qwen3").addUserMessage("Hello");
    Caller.ofTenant("alice").run(() -> client.chat().completions().create(question.build()));

    System.out.println(bulkhead.explain());
    client.close();
  }
}
