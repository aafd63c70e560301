package dev.llmbulkhead.examples.manual;

import dev.llmbulkhead.Call;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.Block;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.request.MediaSource;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import java.io.IOException;
import java.math.BigDecimal;
import java.time.Duration;

/** The manual's fragments of code that need only the core. */
final class Snippets {
  /** Stands for the reader's own LLM client. */
  interface Client {
    Reply chat(LlmRequest request) throws IOException;
  }

  record Reply(String text, TokenUsage usage) {}

  private Snippets() {}

  static void observeAndEnforce(LlmBulkhead bulkhead) {
    System.out.println(bulkhead.stats().bypasses().byReason());
    System.out.println(bulkhead.explain());

    bulkhead.applyLimits(bulkhead.limits().nextRevision().withMaxConcurrent(80));
    bulkhead.setMode(Mode.ENFORCE);
  }

  static void changeOneTenant(LlmBulkhead bulkhead) {
    bulkhead.usage().grant(Account.tenant("acme"), Unit.MONEY, new BigDecimal("5")); // this month
    bulkhead.usage().setSpend("acme", SpendLimit.perMonth(new BigDecimal("100"))); // from now on
  }

  static LlmBulkhead jobsBesideLiveTraffic() {
    return LlmBulkhead.builder("gpt-4o", 50)
        .admissionClass("live", ClassLimits.none().withWeight(9))
        .admissionClass("jobs", ClassLimits.none().withSlotCeiling(30))
        .build();
  }

  static String acquire(LlmBulkhead bulkhead, LlmRequest request, Client client)
      throws IOException {
    switch (bulkhead.acquire(request)) {
      case Permit permit -> {
        try (permit) {
          var reply = client.chat(request);
          permit.release(reply.usage());
          return reply.text();
        }
      }
      case Rejection no -> {
        return no.message();
      }
    }
  }

  static boolean changeLimits(LlmBulkhead bulkhead) {
    Limits wider = bulkhead.limits().nextRevision().withMaxConcurrent(50).withTokenBudget(300_000);
    boolean applied = bulkhead.applyLimits(wider);
    return applied;
  }

  static Quota quota() {
    Quota quota = Quota.anthropic().requestsPerMinute(4_000).inputTokensPerMinute(2_000_000);
    return quota;
  }

  static void giveFeedback(Call call, int status, long limit, long remaining, Duration retryAfter) {
    call.feedback(Feedback.limit(Meter.TOKENS, limit, remaining));
    if (status == 429) {
      call.feedback(Feedback.throttled(retryAfter));
    } else if (status == 503 || status == 529) {
      call.feedback(Feedback.overloaded());
    }
  }

  static LlmRequest describe(byte[] png) {
    LlmRequest request =
        LlmRequest.builder()
            .system("Answer in one sentence.")
            .user(Block.text("What does this chart show?"), Block.image(MediaSource.bytes(png)))
            .maxTokens(200)
            .build();
    return request;
  }

  static Prices ownPrices() {
    Price agreed =
        Price.perMillion(new BigDecimal("2.50"), new BigDecimal("15"))
            .withCacheRead(new BigDecimal("0.25"));
    Prices prices = Prices.builtIn().with("chat-prod", agreed);
    return prices;
  }

  static void listen(LlmBulkhead bulkhead) {
    bulkhead.subscribe(
        BulkheadEvent.Released.class,
        event -> System.out.println(event.call().tenant() + " spent " + event.cost()));
  }
}
