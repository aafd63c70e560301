package dev.llmbulkhead.benchmarks.fairness;

import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.request.LlmRequest;
import io.github.resilience4j.bulkhead.Bulkhead;
import io.github.resilience4j.bulkhead.BulkheadConfig;
import io.github.resilience4j.bulkhead.BulkheadFullException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.stream.Stream;

/** One way to keep calls within a budget, by making them wait. */
interface Limiter {
  int BUDGET = 500_000;

  /** Runs {@code work} once there is room. Returns false if the call was refused instead. */
  boolean run(int tenant, int tokens, Runnable work);

  static Limiter bulkhead() {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 10_000).tokenBudget(BUDGET).fairQueue(10_000).build();
    LlmRequest request = LlmRequest.builder().user("Summarise this").build();
    return (tenant, tokens, work) -> {
      CallOptions options =
          CallOptions.defaults()
              .withTenant("tenant-" + tenant)
              .withReservation(Reservation.of(tokens, 0));
      if (!(bulkhead.acquire(request, options) instanceof Permit permit)) {
        return false;
      }
      work.run();
      permit.release(TokenUsage.of(tokens, 0));
      return true;
    };
  }

  /** Holds each tenant to a share of the budget, and all of them to the whole. */
  static Limiter semaphores(double share) {
    var all = new Semaphore(BUDGET, true);
    List<Semaphore> own =
        Stream.generate(() -> new Semaphore((int) (share * BUDGET), true))
            .limit(Workload.TENANTS)
            .toList();
    return (tenant, tokens, work) -> {
      own.get(tenant).acquireUninterruptibly(tokens);
      all.acquireUninterruptibly(tokens);
      work.run();
      all.release(tokens);
      own.get(tenant).release(tokens);
      return true;
    };
  }

  /** It counts only calls, so it gets as many as fill the budget on average. */
  static Limiter resilience4j(double meanTokensInFlight) {
    Bulkhead bulkhead =
        Bulkhead.of(
            "peer",
            BulkheadConfig.custom()
                .maxConcurrentCalls((int) (BUDGET / meanTokensInFlight))
                .maxWaitDuration(Duration.ofMinutes(1))
                .fairCallHandlingStrategyEnabled(true)
                .build());
    return (_, _, work) -> {
      try {
        bulkhead.executeRunnable(work);
        return true;
      } catch (BulkheadFullException e) {
        return false;
      }
    };
  }
}
