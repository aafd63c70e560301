package dev.llmbulkhead.redis;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Cycle;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.Collections;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** A replica with a spend limit for each tenant, under which a token costs a millionth. */
final class Spender implements AutoCloseable {
  static final int ALLOWANCE = 1_000_000;
  static final int INPUT = 500;
  static final int CAP = 16_000;

  private final RedisUsageStore store;
  final LlmBulkhead bulkhead;

  Spender(RedisLimits settings, Cycle cycle, TimeSource time) {
    store = RedisUsageStore.open(settings);
    BulkheadBuilder builder =
        LlmBulkhead.builder("gpt-4o", 500)
            .fairQueue(500)
            .tenantSpend(new SpendLimit(BigDecimal.ONE, cycle))
            .prices(Prices.none().with("gpt-4o", Price.perMillion(BigDecimal.ONE, BigDecimal.ONE)))
            .usageStore(store);
    bulkhead = (time == null ? builder : builder.timeSource(time)).build();
    awaitServer();
  }

  /** Its period rolls, so that no test meets a midnight. */
  Spender(RedisLimits settings) {
    this(settings, Cycle.rolling(Duration.ofDays(30)), null);
  }

  void awaitServer() {
    Eventually.holds("the server", () -> Call.reaches(store));
  }

  Admission ask(String tenant, long cap) {
    var options = CallOptions.defaults().withTenant(tenant);
    return bulkhead.acquire(Fleet.REQUEST, options.withReservation(Reservation.of(INPUT, cap)));
  }

  /** Makes a call that uses all that it has reserved. */
  void spend(String tenant, int tokens) {
    ask(tenant, tokens - INPUT).orElseThrow().release(TokenUsage.of(INPUT, tokens - INPUT));
  }

  /** Has each caller call until it is refused, and returns the tokens that all have used. */
  int exhaust(String tenant, int callers) throws InterruptedException {
    Callable<Integer> caller =
        () -> {
          var random = new Random();
          int used = 0;
          while (ask(tenant, CAP) instanceof Permit permit) {
            int output = 1 + random.nextInt(3_000);
            Thread.sleep(2);
            permit.release(TokenUsage.of(INPUT, output));
            used += INPUT + output;
          }
          return used;
        };
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      int used =
          threads.invokeAll(Collections.nCopies(callers, caller)).stream()
              .mapToInt(Future::resultNow)
              .sum();
      balance(tenant);
      return used;
    }
  }

  /** Reads after this replica's own charges. */
  Balance balance(String tenant) {
    return bulkhead.usage().balances(Account.tenant(tenant)).getFirst();
  }

  static int tokens(BigDecimal money) {
    return money.movePointRight(6).intValueExact();
  }

  @Override
  public void close() {
    bulkhead.close();
    store.close();
  }
}
