package dev.llmbulkhead.spring.actuator;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.spring.config.AllowanceText;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A question about, or a change to, what one account has used.
 *
 * @param total whether the account is the whole bulkhead's
 */
record UsageRequest(
    LlmBulkhead bulkhead, @Nullable String tenant, @Nullable String admissionClass, boolean total) {

  List<Balance> balances() {
    return bulkhead.usage().balances(account());
  }

  List<Balance> largest(@Nullable String unit, @Nullable String count) {
    return bulkhead
        .usage()
        .largest(
            unit == null ? Unit.MONEY : AllowanceText.unit(unit),
            Objects.requireNonNullElse(Arguments.smallCount("count", count), 10));
  }

  List<Balance> grant(@Nullable String unit, @Nullable String amount) {
    Unit known = AllowanceText.unit(unit);
    bulkhead.usage().grant(account(), known, AllowanceText.amount(known, amount));
    return balances();
  }

  List<Balance> reset() {
    bulkhead.usage().reset(account());
    return balances();
  }

  /** One kind is set at a time, since two changes to the store could not fail as one. */
  List<Balance> setOwnLimits(@Nullable String quota, @Nullable String spend) {
    if (tenant == null || (quota == null) == (spend == null)) {
      throw new IllegalArgumentException("Give tenant, and either quota or spend");
    }
    String name = account().name();
    if (quota != null) {
      bulkhead.usage().setQuota(name, AllowanceText.quota("quota", Arguments.limits(quota)));
    } else {
      SpendLimit[] limits =
          AllowanceText.spend("spend", Arguments.limits(spend)).stream()
              .map(limit -> new SpendLimit(limit.amount(), limit.cycle()))
              .toArray(SpendLimit[]::new);
      bulkhead.usage().setSpend(name, limits);
    }
    return balances();
  }

  /** There is no default, or a misspelt argument would reset the whole bulkhead's. */
  private Account account() {
    if ((tenant == null ? 0 : 1) + (admissionClass == null ? 0 : 1) + (total ? 1 : 0) != 1) {
      throw new IllegalArgumentException("Give just one of tenant, admissionClass and total=true");
    }
    if (tenant != null) {
      return Account.tenant(tenant);
    }
    return total
        ? bulkhead.usage().bulkheadAccount()
        : Account.admissionClass(Arguments.classIn(bulkhead.limits(), admissionClass));
  }
}
