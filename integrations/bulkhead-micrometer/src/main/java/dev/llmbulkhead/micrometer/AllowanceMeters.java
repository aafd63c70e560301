package dev.llmbulkhead.micrometer;

import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.limits.Limits;
import dev.llmbulkhead.monitor.BulkheadEvent;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Allowance;
import dev.llmbulkhead.usage.Allowances;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Unit;
import io.micrometer.core.instrument.Clock;
import java.math.BigDecimal;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * The quotas and spend limits of the whole bulkhead and of each class. Tenants' own have no meters,
 * as there is no bound to their number.
 */
final class AllowanceMeters implements Consumer<BulkheadEvent> {
  private record Key(Account account, Unit unit, Cycle cycle) {
    Key(Account account, Allowance limit) {
      this(account, limit.unit(), limit.cycle());
    }
  }

  private final Meters meters;
  private final LlmBulkhead bulkhead;
  private final Balances balances;
  private final Set<Key> known = ConcurrentHashMap.newKeySet();

  AllowanceMeters(Meters meters, LlmBulkhead bulkhead, Clock clock) {
    this.meters = meters;
    this.bulkhead = bulkhead;
    this.balances =
        new Balances(
            clock,
            () ->
                known.stream()
                    .map(Key::account)
                    .distinct()
                    .flatMap(account -> bulkhead.usage().balances(account).stream())
                    .toList());
  }

  @Override
  public void accept(BulkheadEvent event) {
    if (event instanceof BulkheadEvent.Reconfigured) {
      update();
    }
  }

  void update() {
    Limits limits = bulkhead.limits();
    add(bulkhead.usage().bulkheadAccount(), limits.allowances());
    limits.classes().forEach((name, own) -> add(Account.admissionClass(name), own.allowances()));
  }

  private void add(Account account, Allowances allowances) {
    for (Allowance limit : allowances.total()) {
      var key = new Key(account, limit);
      if (known.add(key)) {
        gauge(
            "allowance.limit",
            "What a cycle allows, with grants",
            key,
            balance -> balance.limit().amount().add(balance.granted()));
        gauge("allowance.used", "What has been used in this cycle", key, Balance::used);
      }
    }
  }

  private void gauge(String name, String help, Key key, Function<Balance, BigDecimal> figure) {
    Account account = key.account;
    meters
        .tagged("account", account.kind())
        .tagged("class", account.kind() == Account.Kind.CLASS ? account.name() : Verdict.NONE)
        .tagged("unit", key.unit)
        .tagged("cycle", key.cycle.toString())
        .gaugeOrNaN(
            name,
            help,
            stats ->
                balances.recent().stream()
                    .filter(balance -> key.equals(new Key(balance.account(), balance.limit())))
                    .mapToDouble(balance -> figure.apply(balance).doubleValue())
                    .findFirst()
                    .orElse(Double.NaN));
  }
}
