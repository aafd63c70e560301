package dev.llmbulkhead.guides;

import com.openai.client.OpenAIClient;
import com.openai.client.okhttp.OpenAIOkHttpClient;
import com.openai.models.chat.completions.ChatCompletionCreateParams;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.http.Caller;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.openai.BulkheadOpenAi;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.UsageStore;
import java.math.BigDecimal;
import java.time.Duration;

/** The code of {@code docs/guides/multi-tenant-service.md}. */
public class Plans {
  public static void main(String[] args) {
    ClassLimits free =
        ClassLimits.none()
            .withTenantSlots(2)
            .withTenantQuota(Quota.settled().requestsPerMinute(20))
            .withTenantSpend(SpendLimit.perMonth(new BigDecimal("1")));
    ClassLimits paid =
        ClassLimits.none().withWeight(4).withTenantSpend(SpendLimit.perMonth(new BigDecimal("25")));
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 50)
            .quota(Quota.openAi().tokensPerMinute(450_000))
            .fairQueue(500)
            .queueTimeout(Duration.ofSeconds(10))
            .admissionClass("free", free) // the first class is the default
            .admissionClass("paid", paid)
            .usageStore(UsageStore.inMemory())
            .requireTenant()
            .build();
    OpenAIClient client = BulkheadOpenAi.protect(OpenAIOkHttpClient.fromEnv(), bulkhead);

    var question =
        ChatCompletionCreateParams.builder()
            .model("gpt-4o")
            .maxCompletionTokens(500)
            .addUserMessage("Hello")
            .build();
    Caller acme = Caller.ofTenant("acme").withClass("paid");
    acme.run(() -> client.chat().completions().create(question));

    for (Balance balance : bulkhead.usage().balances(Account.tenant("acme"))) {
      System.out.println(balance.left() + " left of " + balance.limit());
    }
    client.close();
  }
}
