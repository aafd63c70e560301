package dev.llmbulkhead.examples.manual;

import module dev.llmbulkhead;

import java.time.Duration;

/** The code of the manual's pages on quotas and feedback. */
final class Quotas {
  private Quotas() {}

  static LlmBulkhead build() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50)
            .quota(Quota.openAi().requestsPerMinute(500).tokensPerMinute(90_000))
            .fairQueue(10_000) // wait for quota; without this line, refuse at once
            .queueTimeout(Duration.ofSeconds(30))
            .build();
    return bulkhead;
  }

  static Quota otherPeriods() {
    Quota quota =
        Quota.settled()
            .tokensPerMinute(200_000)
            .burst(Meter.TOKENS, 50_000)
            .requestsPerDay(10_000)
            .limit(Meter.REQUESTS, 20, Duration.ofSeconds(1));
    return quota;
  }

  static void raise(LlmBulkhead bulkhead) {
    Quota raised = Quota.openAi().requestsPerMinute(5_000).tokensPerMinute(800_000);
    bulkhead.applyLimits(bulkhead.limits().nextRevision().withQuota(raised));
  }

  static LlmBulkhead learning() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("claude-sonnet-4-5", 50)
            .quota(Quota.anthropic()) // the rule alone: the limits are learned
            .fairQueue(10_000)
            .build();
    return bulkhead;
  }

  static void tell(Call call, int status, long limit, long remaining, Duration retryAfter) {
    call.feedback(Feedback.limit(Meter.TOKENS, limit, remaining));
    if (status == 429) {
      call.feedback(Feedback.throttled(retryAfter));
    } else if (status == 503 || status == 529) {
      call.feedback(Feedback.overloaded());
    }
  }
}
