import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.estimate.AdaptiveEstimator;
import dev.llmbulkhead.limits.ClassLimits;
import dev.llmbulkhead.quota.Quota;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Virtual threads wait in every way that the core offers, and all code that it calls parks. */
public final class Crowd {
  private static final int ROUNDS = 40;

  public static void main(String[] args) throws Exception {
    LlmBulkhead bulkhead =
        LlmBulkhead.builder("gpt-4o", 8)
            .tokenBudget(100_000)
            .quota(Quota.settled().tokensPerMinute(100_000_000))
            .estimator(AdaptiveEstimator.create())
            .admissionClass("chat", ClassLimits.none())
            .fairQueue(10_000)
            .deduplicate()
            .build();
    bulkhead.subscribe(event -> LockSupport.parkNanos(1000));

    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      threads.submit(Crowd::pinOnPurpose).get();
      List<Callable<Object>> tasks = new ArrayList<>();
      for (int round = 0; round < ROUNDS; round++) {
        tasks.addAll(waysToWait(bulkhead, LlmRequest.builder().user("Hello " + round).build()));
      }
      for (Future<Object> task : threads.invokeAll(tasks)) {
        task.get();
      }
    }
    var stats = bulkhead.stats();
    if (stats.inFlight() != 0 || stats.dedup().hits() == 0 || stats.hookErrors() != 0) {
      throw new AssertionError(stats);
    }
  }

  private static List<Callable<Object>> waysToWait(LlmBulkhead bulkhead, LlmRequest request) {
    CallOptions alone = CallOptions.defaults().withoutDedup();
    Callable<Object> shared =
        () -> bulkhead.run(request, CallOptions.defaults(), call -> park(), Crowd::usage);
    return List.of(
        shared,
        shared,
        () -> bulkhead.acquire(request, alone.withTenant("other")).orElseThrow().release(usage("")),
        () ->
            bulkhead
                .acquireAsync(request, alone)
                .thenApply(admission -> admission.orElseThrow().release(usage("")))
                .get(),
        () ->
            bulkhead
                .batch(List.of(1, 2, 3), item -> request)
                .onProgress(progress -> park())
                .run((item, call) -> park()),
        () -> {
          try (Stream<String> pieces =
              bulkhead.stream(
                  request, alone, call -> Stream.generate(Crowd::park).limit(2), Crowd::usage)) {
            return pieces.toList();
          }
        },
        () -> {
          try {
            return bulkhead.run(request, alone.withTimeout(Duration.ofMillis(1)), call -> park());
          } catch (BulkheadRejectedException timedOut) {
            return timedOut;
          }
        },
        () -> {
          try {
            return bulkhead.run(
                request,
                alone.withBorrowDeadline(Duration.ofMillis(1)),
                call -> {
                  TimeUnit.DAYS.sleep(1);
                  return "never";
                });
          } catch (BorrowDeadlineException interrupted) {
            return interrupted;
          }
        },
        () -> bulkhead.applyLimits(bulkhead.limits().nextRevision()),
        () -> bulkhead.drain(Duration.ofMillis(20)));
  }

  private static TokenUsage usage(String reply) {
    park();
    return TokenUsage.of(10, 10);
  }

  private static String park() {
    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
    return "reply";
  }

  /** Shows that a pin would be seen. */
  private static synchronized void pinOnPurpose() {
    park();
  }
}
