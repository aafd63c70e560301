package dev.llmbulkhead.core.usage;

import dev.llmbulkhead.spi.Checks;
import dev.llmbulkhead.spi.LimitRules;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.Usage;
import dev.llmbulkhead.usage.store.Counter;
import dev.llmbulkhead.usage.store.Entry;
import dev.llmbulkhead.usage.store.Statement;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** An operator's questions about usage, and changes to it. */
public final class Accounts implements Usage {
  private static final int MOST_LISTED = 1_000;

  private final Billing billing;
  private final BiConsumer<Account, String> onChange;

  /** Makes accounts that tell {@code onChange} of each one that changes, and how. */
  public Accounts(Billing billing, BiConsumer<Account, String> onChange) {
    this.billing = billing;
    this.onChange = onChange;
  }

  @Override
  public List<Balance> balances(Account account) {
    long now = billing.clock.now();
    Statement statement = await(billing.store.read(account, now));
    return capsOf(account, statement).stream()
        .map(cap -> cap.balance(account, statement, now))
        .toList();
  }

  private List<Cap> capsOf(Account account, Statement statement) {
    Plans plans = billing.plans;
    if (account.kind() == Account.Kind.TENANT) {
      return plans.ofTenant(account.name(), plans.of(statement.plan()), statement.ownLimits());
    }
    if (account.equals(plans.whole)) {
      return plans.total;
    }
    Plans.Plan plan = plans.of(account.name());
    if (!account.equals(plan.account())) {
      throw Checks.invalid(
          "account", account, "a tenant, a class of this bulkhead, or " + plans.whole);
    }
    return plan.total();
  }

  @Override
  public Account bulkheadAccount() {
    return billing.plans.whole;
  }

  @Override
  public List<Balance> largest(Unit unit, int count) {
    if (count < 1 || count > MOST_LISTED) {
      throw Checks.invalid("count", count, "from 1 to " + MOST_LISTED);
    }
    Map<Counter, Cap> counted = new LinkedHashMap<>();
    billing
        .plans
        .ofTenants()
        .filter(cap -> cap.counter.unit() == unit)
        .forEach(cap -> counted.putIfAbsent(cap.counter, cap));
    if (counted.isEmpty()) {
      throw Checks.invalid("unit", unit, "one that tenants have a limit of");
    }
    // Plans may count in different cycles, so a tenant can be large in any of them.
    long now = billing.clock.now();
    Map<Account, CompletionStage<Statement>> statements = new LinkedHashMap<>();
    for (Counter counter : counted.keySet()) {
      for (Account tenant : await(billing.store.largest(counter, count, now))) {
        statements.computeIfAbsent(tenant, key -> billing.store.read(key, now));
      }
    }
    List<Balance> balances = new ArrayList<>();
    statements.forEach(
        (tenant, pending) -> {
          Statement statement = await(pending);
          capsOf(tenant, statement).stream()
              .filter(cap -> cap.counter.unit() == unit)
              .max(Comparator.comparing(cap -> cap.counter.cycle().length()))
              .ifPresent(cap -> balances.add(cap.balance(tenant, statement, now)));
        });
    return balances.stream()
        .sorted(Comparator.comparing(Balance::used).reversed())
        .limit(count)
        .toList();
  }

  /** Returns the balances of the bulkhead, its classes, and its largest tenants in each unit. */
  public List<Balance> overview(int tenants) {
    Plans plans = billing.plans;
    List<Balance> all = new ArrayList<>();
    plans.accountsWithTotals().forEach(account -> all.addAll(balances(account)));
    plans
        .ofTenants()
        .map(cap -> cap.counter.unit())
        .distinct()
        .sorted()
        .forEachOrdered(unit -> all.addAll(largest(unit, tenants)));
    return all;
  }

  @Override
  public void grant(Account account, Unit unit, BigDecimal amount) {
    long extra = unit.count(amount);
    long now = billing.clock.now();
    List<Entry> grants =
        capsOf(account, await(billing.store.read(account, now))).stream()
            .filter(cap -> cap.counter.unit() == unit)
            .map(cap -> new Entry(cap.counter.grants(), cap.lapseOf(now), extra))
            .toList();
    if (grants.isEmpty()) {
      throw Checks.invalid("unit", unit, "one that the account has a limit of");
    }
    change(
        account,
        billing.store.add(account, grants),
        "a grant of %s in %s"
            .formatted(amount.toPlainString(), unit.name().toLowerCase(Locale.ROOT)));
  }

  @Override
  public void reset(Account account) {
    Statement statement = await(billing.store.read(account, billing.clock.now()));
    // Also what looks unused: a store that has just lost it may yet get it back from a replica.
    Stream<Cap> ofAnyPlan =
        account.kind() == Account.Kind.TENANT ? billing.plans.ofTenants() : Stream.empty();
    Stream<Counter> limited =
        Stream.concat(capsOf(account, statement).stream(), ofAnyPlan)
            .flatMap(cap -> Stream.of(cap.counter, cap.counter.grants()));
    Set<Counter> counters =
        Stream.concat(limited, statement.entries().stream().map(Entry::counter))
            .filter(counter -> billing.plans.countsOn(counter))
            .collect(Collectors.toSet());
    change(account, billing.store.reset(account, counters), "its use was reset");
  }

  @Override
  public void setQuota(String tenant, List<Allowance> limits) {
    if (limits.stream().anyMatch(limit -> limit.unit() == Unit.MONEY)) {
      throw Checks.invalid("a quota's unit", Unit.MONEY, "requests or tokens: use setSpend");
    }
    setLimits(tenant, billing.plans.whole.name(), limits);
  }

  @Override
  public void setSpend(String tenant, SpendLimit... limits) {
    setLimits(tenant, "", Allowance.of(limits));
  }

  private void setLimits(String name, String scope, List<Allowance> limits) {
    List<Allowance> distinct = new Allowances(limits, Map.of(), List.of()).eachTenant();
    LimitRules.checkStore(distinct.stream(), billing.chosen);
    Map<Counter, Long> own =
        billing.plans.caps(distinct).stream()
            .collect(Collectors.toMap(cap -> cap.counter, cap -> cap.amount));
    Account tenant = Account.tenant(name);
    billing.hasOwnLimits = true;
    change(
        tenant, billing.store.setLimits(tenant, scope, own), "its own limits are now " + distinct);
  }

  private void change(Account account, CompletionStage<Void> change, String what) {
    await(change.thenApply(done -> account));
    onChange.accept(account, what);
  }

  /** A store's stages end in a short time, so an interrupt can wait for that. */
  private static <T> T await(CompletionStage<T> stage) {
    try {
      return stage.toCompletableFuture().join();
    } catch (CompletionException e) {
      throw new IllegalStateException("The usage store cannot be reached", e.getCause());
    }
  }
}
