package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.io.IOException;
import java.time.Duration;

/** The code of {@code README.md}. */
final class Readme {
  private Readme() {}

  static String quickStart(Client client) throws IOException {

    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50) // model, calls at once
            .tokenBudget(200_000) // tokens in flight
            .quota(Quota.openAi().tokensPerMinute(450_000))
            .fairQueue(1_000) // wait for room, fairly between tenants
            .queueTimeout(Duration.ofSeconds(10))
            .build();

    LlmRequest request = LlmRequest.builder().user("Summarise this").maxTokens(1024).build();

    String answer =
        bulkhead.run( // throws BulkheadRejectedException if refused
            request,
            call -> {
              var reply = client.chat(request); // your own client
              call.reportUsage(TokenUsage.of(reply.inputTokens(), reply.outputTokens()));
              return reply.text();
            });
    return answer;
  }
}
