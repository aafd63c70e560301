package dev.llmbulkhead.benchmarks.admission;

import static dev.llmbulkhead.benchmarks.admission.Peers.REQUEST;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Registration;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.Reservation;
import dev.llmbulkhead.TimeSource;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.stream.IntStream;

/** A fair queue that is kept at one length, behind a single slot. */
final class Backlog {
  private final SplittableRandom random = new SplittableRandom(1);
  private final ArrayDeque<Runnable> completions = new ArrayDeque<>();
  private final List<CompletableFuture<Admission>> waiting = new ArrayList<>();
  private final CallOptions[] options;
  private final LlmBulkhead bulkhead;
  private final Semaphore granted = new Semaphore(0);
  private final Rejection withdrawn;
  private Permit running;
  private int grantsLeft;

  /** Keeps completions for the benchmark's own thread to run. */
  private final class NoWakeUps implements TimeSource {
    @Override
    public long nanoTime() {
      return System.nanoTime();
    }

    @Override
    public Registration schedule(long delayNanos, Runnable task) {
      throw new UnsupportedOperationException("Nothing here has a timeout");
    }

    @Override
    public void execute(Runnable task) {
      completions.add(task);
    }
  }

  Backlog(int waiters, int tenants, boolean wakeUps) {
    BulkheadBuilder builder =
        LlmBulkhead.builder(Peers.MODEL, 1).tokenBudget(Peers.BUDGET).fairQueue(waiters + 1);
    bulkhead = (wakeUps ? builder : builder.timeSource(new NoWakeUps())).build();
    running = bulkhead.acquire(REQUEST).orElseThrow();
    withdrawn =
        (Rejection) bulkhead.acquire(REQUEST, CallOptions.defaults().withTimeout(Duration.ZERO));
    CallOptions[] byTenant =
        IntStream.range(0, tenants)
            .mapToObj(i -> CallOptions.defaults().withTenant("tenant-" + i))
            .toArray(CallOptions[]::new);
    options = new CallOptions[waiters];
    for (int place = 0; place < waiters; place++) {
      options[place] =
          byTenant[place % tenants].withReservation(
              Reservation.of(random.nextInt(100, 5_000), 100));
      waiting.add(enqueue(place));
    }
  }

  /** Passes the slot on this many times: each holder lines up a successor, then releases. */
  void grant(int times) {
    grantsLeft = times;
    running.close();
    runCompletions();
    granted.acquireUninterruptibly();
  }

  /** Withdraws random waiters. It completes them, as {@code cancel} would time a stack trace. */
  void cancel(int times) {
    for (int i = 0; i < times; i++) {
      int place = random.nextInt(options.length);
      waiting.get(place).complete(withdrawn);
      waiting.set(place, enqueue(place));
      runCompletions();
    }
  }

  private CompletableFuture<Admission> enqueue(int place) {
    CompletableFuture<Admission> admission = bulkhead.acquireAsync(REQUEST, options[place]);
    var _ = admission.thenAccept(verdict -> onVerdict(place, verdict));
    return admission;
  }

  private void onVerdict(int place, Admission verdict) {
    if (verdict instanceof Permit permit) {
      running = permit;
      waiting.set(place, enqueue(place));
      if (--grantsLeft > 0) {
        permit.close();
      } else {
        granted.release();
      }
    }
  }

  private void runCompletions() {
    for (Runnable task = completions.poll(); task != null; task = completions.poll()) {
      task.run();
    }
  }
}
