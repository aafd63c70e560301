package dev.llmbulkhead.core;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.simulator.SimulatedTime;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.UsageStore;
import java.math.BigDecimal;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;

/**
 * What the tests of allowances and deployments share: a clock, a store, and a model with round
 * prices.
 */
abstract class AdmissionRig {
  /** A thousand tokens of input cost 1, and of output 2. */
  static final Price PRICE = Price.perMillion(money("1000"), money("2000"));

  static final CallOptions ACME = tenant("acme");

  final SimulatedTime time = new SimulatedTime();
  final UsageStore store = newStore();

  UsageStore newStore() {
    return UsageStore.inMemory();
  }

  BulkheadBuilder builder(int slots) {
    return Fixtures.builder(slots, time)
        .usageStore(store)
        .prices(Prices.none().with("test-model", PRICE));
  }

  static BigDecimal money(String amount) {
    return new BigDecimal(amount);
  }

  static Quota tokensPerDay(long tokens) {
    return Quota.settled().tokensPerDay(tokens);
  }

  static CallOptions tenant(String name) {
    return CallOptions.defaults().withTenant(name);
  }

  static CallOptions needing(CallOptions options, long input, long maxOutput) {
    return options.withReservation(Reservation.of(input, maxOutput));
  }

  /** Asks for a call, and returns its future once all that is due has run. */
  CompletableFuture<Admission> ask(
      LlmBulkhead bulkhead, CallOptions options, long input, long maxOutput) {
    var future =
        Fixtures.keep(bulkhead.acquireAsync(Fixtures.REQUEST, needing(options, input, maxOutput)));
    time.runDue();
    return future;
  }

  Permit permit(CompletableFuture<Admission> future) {
    time.runDue();
    assertThat(future.getNow(null)).isInstanceOf(Permit.class);
    return (Permit) future.join();
  }

  Rejection refusal(CompletableFuture<Admission> future) {
    time.runDue();
    return Fixtures.rejection(future.getNow(null));
  }

  /** Makes a call that uses exactly this input. */
  void use(LlmBulkhead bulkhead, CallOptions options, long input) {
    permit(ask(bulkhead, options, input, 0)).release(TokenUsage.of(input, 0));
    time.runDue();
  }

  /** Asks an operator's question, which blocks until the store has answered. */
  <T> T query(Callable<T> question) {
    Fixtures.Caller<T> caller = Fixtures.start(question);
    Fixtures.await(
        () -> {
          time.runDue();
          return caller.isDone();
        });
    return caller.result();
  }

  void change(Runnable change) {
    query(Executors.callable(change));
  }

  Balance balance(LlmBulkhead bulkhead, String tenant) {
    return query(() -> bulkhead.usage().balances(Account.tenant(tenant))).getFirst();
  }
}
