package dev.llmbulkhead.examples.manual;

import module dev.llmbulkhead;

import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.List;

/** The code of the manual's page on limits for each tenant. */
final class Tenants {
  private Tenants() {}

  static LlmBulkhead plans(UsageStore store) {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 100)
            .name("chat")
            .tenantQuota(Quota.settled().requestsPerMinute(20).tokensPerDay(100_000))
            .tenantSpend(SpendLimit.perMonth(new BigDecimal("1")))
            .admissionClass("free", ClassLimits.none().withSpend(SpendLimit.perDay(BigDecimal.TEN)))
            .admissionClass(
                "pro",
                ClassLimits.none()
                    .withTenantQuota(Quota.settled().tokensPerDay(5_000_000))
                    .withTenantSpend(SpendLimit.perMonth(new BigDecimal("25"))))
            .spend(SpendLimit.perMonth(new BigDecimal("9000")).in(ZoneId.of("Europe/Paris")))
            .usageStore(store)
            .requireTenant()
            .fairQueue(1_000)
            .build();
    return bulkhead;
  }

  static List<Balance> operate(LlmBulkhead bulkhead) {
    Usage usage = bulkhead.usage();
    for (Balance balance : usage.balances(Account.tenant("acme"))) {
      System.out.println(balance.left() + " left of " + balance.limit());
    }
    List<Balance> top = usage.largest(Unit.MONEY, 10);
    usage.grant(Account.tenant("acme"), Unit.MONEY, new BigDecimal("5")); // until the cycle ends
    usage.setSpend("acme", SpendLimit.perMonth(new BigDecimal("100"))); // until it is changed
    usage.reset(Account.admissionClass("free"));
    return top;
  }
}
