package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static java.time.Duration.ofDays;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.RejectReason;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.usage.Account;
import dev.llmbulkhead.usage.Balance;
import dev.llmbulkhead.usage.Price;
import dev.llmbulkhead.usage.Prices;
import dev.llmbulkhead.usage.SpendLimit;
import dev.llmbulkhead.usage.Unit;
import dev.llmbulkhead.usage.UsageStore;
import java.io.IOException;
import java.math.BigDecimal;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Many threads on one allowance: it is never passed, nearly all of it is had, and nothing leaks.
 */
@Tag("slow")
class AllowanceStressTest {
  private static final int CALLERS = 500;
  private static final long CAP = 16_000;

  @ParameterizedTest
  @CsvSource({"false,1,200", "false,3,500", "true,1,500", "true,3,20"})
  void fiveHundredCallersWithLargeCapsGetNearlyAllAndNoMore(
      boolean remote, int replicas, int slots) {
    UsageStore store = remote ? new RemoteStore(Thread::startVirtualThread) : UsageStore.inMemory();
    Price price = Price.perMillion(new BigDecimal("2.5"), BigDecimal.TEN);
    List<LlmBulkhead> bulkheads =
        Stream.generate(
                () ->
                    LlmBulkhead.builder("model", slots)
                        .usageStore(store)
                        .prices(Prices.none().with("model", price))
                        .tenantSpend(SpendLimit.rolling(new BigDecimal("25"), ofDays(30)))
                        .fairQueue(CALLERS)
                        .build())
            .limit(replicas)
            .toList();
    var picos = new AtomicLong();

    List<Fixtures.Caller<Rejection>> callers =
        IntStream.range(0, CALLERS)
            .mapToObj(
                seed ->
                    Fixtures.start(
                        () ->
                            spend(
                                bulkheads.get(seed % replicas),
                                new SplittableRandom(seed),
                                price,
                                picos)))
            .toList();

    assertThat(callers).allMatch(caller -> caller.result().reason() == RejectReason.SPEND_LIMIT);
    Balance balance = bulkheads.getFirst().usage().balances(Account.tenant("acme")).getFirst();
    assertThat(balance.used())
        .isEqualTo(Unit.MONEY.amount(picos.get()))
        .isBetween(new BigDecimal("24.5"), new BigDecimal("25"));
    assertThat(balance.held()).isZero();
    bulkheads.forEach(Fixtures::assertIdle);
  }

  /** Calls until the money is gone. Some calls fail, and some give up waiting. */
  private static Rejection spend(
      LlmBulkhead bulkhead, SplittableRandom random, Price price, AtomicLong picos) {
    while (true) {
      TokenUsage usage = TokenUsage.of(random.nextLong(1, 3_000), random.nextLong(800));
      CallOptions options = AdmissionRig.needing(AdmissionRig.ACME, usage.input(), CAP);
      try {
        bulkhead.run(
            REQUEST,
            random.nextInt(20) == 0 ? options.withTimeout(ofMillis(1)) : options,
            _ -> {
              CompletableFuture.runAsync(() -> {}, Thread::startVirtualThread).join();
              if (random.nextInt(20) == 0) {
                throw new IOException("refused");
              }
              return picos.addAndGet(price.picoCost(usage));
            },
            _ -> usage);
      } catch (BulkheadRejectedException e) {
        if (e.reason() != RejectReason.TIMEOUT) {
          return e.rejection();
        }
      } catch (IOException expected) {
        // It costs nothing, and its hold comes back.
      }
    }
  }
}
