package dev.llmbulkhead.races;

import static org.assertj.core.api.Assertions.assertThat;

import dev.llmbulkhead.Admission;
import dev.llmbulkhead.BulkheadBuilder;
import dev.llmbulkhead.BulkheadRejectedException;
import dev.llmbulkhead.CallOptions;
import dev.llmbulkhead.LlmBulkhead;
import dev.llmbulkhead.Permit;
import dev.llmbulkhead.Rejection;
import dev.llmbulkhead.monitor.BulkheadStats;
import dev.llmbulkhead.request.LlmRequest;
import dev.llmbulkhead.simulator.SimulatedTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/** One run of a race: a fresh bulkhead, the threads that meet in it, and how the meeting ended. */
final class Race {
  /** It reserves 100 tokens of input and 50 of output. */
  static final LlmRequest REQUEST = LlmRequest.builder().user("hello").maxTokens(50).build();

  static final CallOptions DEFAULTS = CallOptions.defaults();
  static final Duration SECOND = Duration.ofSeconds(1);

  final SimulatedTime time = new SimulatedTime();
  final List<Racer> racers = new ArrayList<>();

  private LlmBulkhead bulkhead;
  private Supplier<String> outcome;

  /** Builds the race's bulkhead, which has a budget of 1,000 unless {@code settings} says else. */
  LlmBulkhead bulkhead(int slots, UnaryOperator<BulkheadBuilder> settings) {
    BulkheadBuilder builder =
        LlmBulkhead.builder("test-model", slots)
            .estimator((_, _) -> 100)
            .tokenBudget(1_000)
            .timeSource(time);
    bulkhead = settings.apply(builder).build();
    return bulkhead;
  }

  /** Adds a thread that has a result. */
  Racer call(Callable<Object> work) {
    var racer = new Racer(work);
    racers.add(racer);
    return racer;
  }

  void thread(Runnable work) {
    call(
        () -> {
          work.run();
          return "done";
        });
  }

  /** Sets what names the outcome, and may check it, once all the threads have ended. */
  void outcome(Supplier<String> outcome) {
    this.outcome = outcome;
  }

  /** Returns the outcome, having checked that the race left nothing behind. */
  String finish() {
    for (Racer racer : racers) {
      if (racer.failure != null) {
        throw new AssertionError("A thread failed: " + racer.failure, racer.failure);
      }
    }
    time.runDue();
    String name = outcome.get();
    time.runDue();
    BulkheadStats stats = bulkhead.stats();
    assertThat(stats.inFlight()).as("calls in flight").isZero();
    assertThat(stats.slotsInUse()).as("slots in use").isZero();
    assertThat(stats.inFlightTokens()).as("tokens held").isZero();
    assertThat(stats.pending()).as("waiters").isZero();
    assertThat(stats.bypasses().running()).as("bypassed calls").isZero();
    assertThat(stats.dedup().entries()).as("dedup entries").isZero();
    assertThat(stats.hookErrors()).as("listeners that threw").isZero();
    assertThat(time.scheduled()).as("timers").isZero();
    return name;
  }

  /** Releases a permit, and names the admission. */
  static String settle(Admission admission) {
    return switch (admission) {
      case Permit permit -> {
        permit.release();
        yield "granted";
      }
      case Rejection rejection -> rejection.reason().name();
    };
  }

  /** One thread of a race. Lincheck reuses its threads, so an interrupt must not outlive it. */
  static final class Racer {
    private final Callable<Object> work;
    private Thread thread;
    private boolean interrupted;
    private Object result;
    private Throwable failure;

    private Racer(Callable<Object> work) {
      this.work = work;
    }

    void run() {
      begin();
      try {
        result = work.call();
      } catch (BulkheadRejectedException refused) {
        result = refused.reason();
      } catch (Exception | AssertionError thrown) {
        failure = thrown;
      } finally {
        end();
      }
    }

    /** Returns what the work returned, or the reason that it was refused for. */
    String result() {
      return String.valueOf(result);
    }

    synchronized void interrupt() {
      interrupted = true;
      if (thread != null) {
        thread.interrupt();
      }
    }

    private synchronized void begin() {
      thread = Thread.currentThread();
      if (interrupted) {
        thread.interrupt();
      }
    }

    private synchronized void end() {
      thread = null;
      if (Thread.interrupted() != interrupted && failure == null) {
        failure = new AssertionError("The bulkhead changed its caller's interrupt flag");
      }
    }
  }
}
