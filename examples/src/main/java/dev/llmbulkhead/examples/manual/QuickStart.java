package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;

/** The code of {@code README.md}. */
public class QuickStart {
  public static void main(String[] args) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50) // at most 50 calls at once
            .quota(Quota.openAi().tokensPerMinute(450_000))
            .fairQueue(1_000) // up to 1,000 may wait
            .queueTimeout(Duration.ofSeconds(10))
            .build();

    LlmRequest request = LlmRequest.builder().user("Summarise this").maxTokens(1024).build();

    String answer =
        bulkhead.run( // throws BulkheadRejectedException if refused
            request,
            call -> {
              String reply = "A summary"; // call your own client here
              call.reportUsage(TokenUsage.of(12, 34)); // its input and output tokens
              return reply;
            });
    System.out.println(answer);
  }
}
