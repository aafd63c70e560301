package dev.llmbulkhead.core;

import static dev.llmbulkhead.core.Fixtures.REQUEST;
import static dev.llmbulkhead.core.Fixtures.request;
import static dev.llmbulkhead.core.Fixtures.reserving;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BorrowDeadlineException;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.Call;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Mode;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Priority;
import dev.llmbulkhead.TokenUsage;
import dev.llmbulkhead.batch.BatchDeadlineException;
import dev.llmbulkhead.quota.Feedback;
import dev.llmbulkhead.quota.Meter;
import dev.llmbulkhead.request.LlmRequest;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** One thread of the soak. It makes calls in every way there is, and breaks some of them. */
final class SoakWorker {
  private static final Duration BRIEF = Duration.ofNanos(200_000);
  private static final List<LlmRequest> SHARED = List.of(request("a"), request("b"));
  private static final List<Feedback> FEEDBACK =
      List.of(
          Feedback.overloaded(BRIEF),
          Feedback.throttled(),
          Feedback.down(),
          Feedback.throttled(BRIEF.multipliedBy(10)),
          Feedback.refused(Feedback.Refused.Cause.TOO_LARGE),
          Feedback.limit(Meter.TOKENS, 100_000_000_000L, 0),
          Feedback.limit(Meter.TOKENS, 100_000_000_000L, 90_000_000_000L));

  private final LimitWatch watch;
  private final LlmBulkhead bulkhead;
  private final SplittableRandom random;
  private final CallOptions[] options = new CallOptions[64];

  /** A dropped permit holds its slot until it is collected, so few workers drop one. */
  private boolean mayDrop;

  /** An injected failure. */
  static final class Fault extends Error {
    Fault() {
      super("injected", null, false, false);
    }
  }

  SoakWorker(LimitWatch watch, SplittableRandom random, boolean dropsAPermit) {
    this.mayDrop = dropsAPermit;
    this.watch = watch;
    this.bulkhead = watch.bulkhead();
    this.random = random;
    Arrays.setAll(options, _ -> randomOptions());
  }

  private CallOptions randomOptions() {
    CallOptions next =
        reserving(random.nextInt(200), 50)
            .withoutDedup()
            .withClass(random.nextBoolean() ? "bulk" : "chat")
            .withPriority(random.nextInt(8) == 0 ? Priority.HIGH : Priority.NORMAL)
            .withMode(random.nextInt(16) == 0 ? Mode.OBSERVE : Mode.ENFORCE);
    next = random.nextInt(4) == 0 ? next.withTimeout(BRIEF) : next;
    next = random.nextBoolean() ? next.withUpstream("upstream " + random.nextInt(3)) : next;
    return random.nextBoolean() ? next.withTenant("tenant " + random.nextInt(8)) : next;
  }

  /** Makes one call, or one small batch. */
  void operate() throws InterruptedException {
    CallOptions chosen = options[random.nextInt(options.length)];
    int roll = random.nextInt(1_000);
    try {
      if (roll < 700) {
        bulkhead.run(REQUEST, chosen, this::work);
      } else if (roll < 850) {
        use(bulkhead.acquire(REQUEST, chosen));
      } else if (roll < 880) {
        runAsync(chosen);
      } else if (roll < 910) {
        acquireAsync(chosen);
      } else if (roll < 940) {
        outliveTheCallback(chosen);
      } else if (roll < 960) {
        bulkhead.run(REQUEST, chosen, call -> attempts(call, chosen));
      } else if (roll < 980) {
        bulkhead.run(SHARED.get(roll % 2), this::workToBeFollowed);
      } else if (roll < 997) {
        stream(chosen);
      } else if (roll < 998) {
        bulkhead.run(REQUEST, chosen.withTenant("new " + random.nextLong()), this::work);
      } else {
        fork(chosen);
      }
    } catch (BulkheadRejectedException refused) {
      // Without this, the refused would use up their operations before any holder ran again.
      giveWay();
    } catch (BorrowDeadlineException | BatchDeadlineException | Fault expected) {
      // Each is a way for a call to end. What matters is what it leaves behind.
    }
  }

  private TokenUsage work(Call call) {
    int roll = random.nextInt(10_000);
    watch.count(call, roll < 100 ? SoakWorker::giveWay : () -> {});
    TokenUsage usage = TokenUsage.of(roll % 300, roll % 70);
    switch (roll % 20) {
      case 0 -> throw new Fault();
      case 1 -> call.abandonBorrowedConcurrency();
      case 2, 3 -> call.reportProgress(usage, 10, 5);
      default -> call.reportUsage(usage);
    }
    if (roll < 20) {
      call.feedback(FEEDBACK.get(random.nextInt(FEEDBACK.size())));
    }
    return usage;
  }

  private TokenUsage workToBeFollowed(Call call) {
    giveWay();
    return work(call);
  }

  @SuppressWarnings("ThreadPriorityCheck") // Lets other calls arrive while this one holds capacity.
  private static void giveWay() {
    Thread.yield();
  }

  private void use(Admission admission) {
    if (mayDrop && admission instanceof Permit) {
      mayDrop = false;
      return;
    }
    try (Permit permit = admission.orElseThrow()) {
      permit.release(work(permit));
    }
  }

  private void acquireAsync(CallOptions chosen) {
    CompletableFuture<Admission> future = bulkhead.acquireAsync(REQUEST, chosen);
    if (random.nextBoolean() || !future.cancel(false)) {
      use(future.join());
    }
  }

  /** After a wait the callback runs on another thread, so it must not use this worker's state. */
  private void runAsync(CallOptions chosen) {
    var reply = new CompletableFuture<TokenUsage>();
    CompletableFuture<TokenUsage> result =
        bulkhead.runAsync(REQUEST, chosen, _ -> reply, usage -> usage);
    switch (random.nextInt(4)) {
      case 0 -> result.thenApply(TokenUsage::total).cancel(false);
      case 1 -> reply.completeExceptionally(new Fault());
      default -> giveWay();
    }
    reply.complete(TokenUsage.of(100, 10));
    result.exceptionally(_ -> null).join();
  }

  private void outliveTheCallback(CallOptions chosen) {
    var reply = new CompletableFuture<TokenUsage>();
    try {
      bulkhead.run(REQUEST, chosen, _ -> reply, CompletableFuture::resultNow).cancel(false);
      reply.complete(random.nextBoolean() ? TokenUsage.of(100, 10) : null);
    } finally {
      reply.completeExceptionally(new Fault());
    }
  }

  private Object attempts(Call call, CallOptions chosen) {
    CallOptions within = chosen.within(call);
    try (Permit first = bulkhead.acquire(REQUEST, within).orElseThrow()) {
      first.release(work(call));
    }
    return bulkhead.run(REQUEST, within, attempt -> attempt.reportUsage(TokenUsage.of(50, 5)));
  }

  private void stream(CallOptions chosen) {
    int roll = random.nextInt(20_000);
    Stream<TokenUsage> reply =
        bulkhead.stream(REQUEST, chosen, call -> Stream.of(call).map(this::work), usage -> usage);
    // A roll of 0 drops the stream unread.
    if (roll % 3 == 1) {
      reply.close();
    } else if (roll % 3 == 2) {
      var _ = reply.findFirst();
    } else if (roll != 0) {
      reply.forEach(_ -> {});
    }
  }

  private void fork(CallOptions chosen) throws InterruptedException {
    if (random.nextInt(4) > 0) {
      // The deadline may take the slot at any moment, so this call is not counted.
      bulkhead.run(
          REQUEST, chosen.withBorrowDeadline(BRIEF), call -> call.reportUsage(TokenUsage.of(9, 9)));
      return;
    }
    int failing = random.nextInt(8);
    bulkhead
        .batch(List.of(0, 1, 2, 3), _ -> REQUEST)
        .options(chosen)
        .deadline(BRIEF.multipliedBy(10))
        .run(
            (item, call) -> {
              watch.count(call, SoakWorker::giveWay);
              if (item == failing) {
                throw new Fault();
              }
              return item == 0 && call.attempt() == 1 && call.putBack();
            });
  }
}
