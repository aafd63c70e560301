package dev.llmbulkhead.guides;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.batch.ItemOutcome;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The code of {@code docs/guides/batch-job.md}. */
@SuppressWarnings("UnnamedVariable") // The manual is for Java 21.
public class Summaries {
  public static void main(String[] args) throws IOException, InterruptedException {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50)
            .quota(Quota.openAi().requestsPerMinute(5_000).tokensPerMinute(450_000))
            .fairQueue(100)
            .build();
    OpenAIClient client = BulkheadOpenAi.protect(OpenAIOkHttpClient.fromEnv(), bulkhead);
    List<String> documents = Files.readAllLines(Path.of(args[0]));

    var progress =
        bulkhead
            .batch(documents, text -> LlmRequest.builder().user(text).maxTokens(300).build())
            .deadline(Duration.ofHours(2))
            .runAll((text, call) -> summarise(client, text), Summaries::print);

    System.out.println(progress.succeeded() + " succeeded, " + progress.failed() + " failed");
    client.close();
  }

  static String summarise(OpenAIClient client, String text) {
    var request =
        ChatCompletionCreateParams.builder()
            .model("gpt-4o")
            .maxCompletionTokens(300)
            .addUserMessage("Summarise: " + text)
            .build();
    var reply = client.chat().completions().create(request);
    return reply.choices().getFirst().message().content().orElse("");
  }

  static void print(ItemOutcome<String, String> outcome) {
    String line = (outcome.index() + 1) + ": ";
    switch (outcome) {
      case ItemOutcome.Succeeded<String, String> done -> System.out.println(line + done.result());
      case ItemOutcome.Failed<String, String> failed ->
          System.err.println(line + failed.exception());
    }
  }
}
