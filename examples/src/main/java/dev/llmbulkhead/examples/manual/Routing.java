package dev.llmbulkhead.examples.manual;

import module dev.llmbulkhead;

import java.io.IOException;
import java.time.Duration;

/** The code of the manual's page on deployments. */
abstract class Routing {
  static LlmBulkhead threeDeployments() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 200)
            .deployment("east", Deployment.of(Quota.azure().tokensPerMinute(300_000)))
            .deployment("west", Deployment.of(Quota.azure().tokensPerMinute(100_000)))
            .deployment(
                "claude",
                Deployment.of(Quota.anthropic().inputTokensPerMinute(400_000))
                    .withModel("claude-sonnet-4-5")
                    .withTier(1, Duration.ofSeconds(2)))
            .fairQueue(10_000)
            .build();
    return bulkhead;
  }

  abstract String send(String deployment, Permit permit) throws IOException;

  String failOver(LlmBulkhead bulkhead, LlmRequest request) throws IOException {
    CallOptions options = CallOptions.defaults();
    for (int attempt = 1; ; attempt++) {
      try (Permit permit = bulkhead.acquire(request, options).orElseThrow()) {
        String deployment = permit.deployment().orElseThrow();
        try {
          return send(deployment, permit);
        } catch (IOException e) {
          permit.feedback(Feedback.down());
          options = options.withoutDeployment(deployment);
          if (attempt == 3) {
            throw e;
          }
        }
      }
    }
  }
}
