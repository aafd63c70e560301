package dev.llmbulkhead.usage;

import dev.llmbulkhead.quota.Quota;
import java.math.BigDecimal;
import java.util.List;

/**
 * What a bulkhead's tenants and classes have used, and an operator's changes to it. Get it from
 * {@link dev.llmbulkhead.LlmBulkhead#usage}. Only what has a limit is counted.
 *
 * <p>Every method goes to the {@link UsageStore}, so a change holds for all who share that, and
 * lasts as long as it does. They block until it answers, and throw {@link IllegalStateException} if
 * it cannot be reached.
 */
public interface Usage {
  /** Returns the account of this bulkhead as a whole. It alone does not go to the store. */
  Account bulkheadAccount();

  /**
   * Returns how an account stands against each of its limits in this bulkhead. A tenant has those
   * of the class of its latest call, or of the default class if none is remembered.
   *
   * @throws IllegalArgumentException if it is not of a tenant, this bulkhead or one of its classes
   */
  List<Balance> balances(Account account);

  /**
   * Returns the tenants that have used the most of a unit, the largest first. A tenant with several
   * limits of that unit counts with the longest.
   *
   * @param count from 1 to 1,000
   * @throws IllegalArgumentException if the bulkhead's limits for tenants have no such unit
   */
  List<Balance> largest(Unit unit, int count);

  /**
   * Adds to each of an account's limits of a unit, until its cycle ends or for one rolling period.
   *
   * @throws IllegalArgumentException if the account has no limit of that unit
   */
  void grant(Account account, Unit unit, BigDecimal amount);

  /** Forgets what an account has used and been granted. Running calls are still charged. */
  void reset(Account account);

  /**
   * Gives a tenant limits on requests and tokens of its own, in place of those that are configured.
   * An empty list takes them away. What it has used stays, where the unit and cycle do.
   */
  void setQuota(String tenant, List<Allowance> limits);

  /** Does the same with rolling limits. A quota with no rates takes them away. */
  default void setQuota(String tenant, Quota quota) {
    setQuota(tenant, Allowance.of(quota));
  }

  /**
   * Gives a tenant spend limits of its own, in all bulkheads of the store. None takes them away.
   */
  void setSpend(String tenant, SpendLimit... limits);
}
