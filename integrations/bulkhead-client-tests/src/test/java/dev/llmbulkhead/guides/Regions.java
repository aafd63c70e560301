package dev.llmbulkhead.guides;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.DeploymentTarget;
import dev.llmbulkhead.http.HttpBulkhead;
import dev.llmbulkhead.limits.Deployment;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import java.time.Duration;
import java.util.Map;

/** The code of {@code docs/guides/several-deployments.md}. */
public class Regions {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 100)
            .deployment("east", Deployment.of(Quota.azure().tokensPerMinute(300_000)))
            .deployment("west", Deployment.of(Quota.azure().tokensPerMinute(100_000)))
            .deployment("spare", Deployment.of().withTier(1, Duration.ofSeconds(2)))
            .fairQueue(1_000)
            .queueTimeout(Duration.ofSeconds(10))
            .build();
    HttpBulkhead routes =
        HttpBulkhead.of(bulkhead)
            .withTargets(
                Map.of(
                    "east", azure("EAST"), "west", azure("WEST"), "spare", DeploymentTarget.own()));
    OpenAIClient client = BulkheadOpenAi.protect(OpenAIOkHttpClient.fromEnv(), routes);

    var question = ChatCompletionCreateParams.builder().model("gpt-4o").addUserMessage("Hello");
    client.chat().completions().create(question.build());
    System.out.println(bulkhead.explain());
    client.close();
  }

  static DeploymentTarget azure(String region) {
    String deploymentName = "gpt-4o"; // its name at Azure
    return DeploymentTarget.azure(System.getenv(region + "_URL"), deploymentName)
        .withKey(System.getenv(region + "_KEY"));
  }
}
