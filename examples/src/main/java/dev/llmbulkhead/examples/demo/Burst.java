package dev.llmbulkhead.examples.demo;

import dev.llmbulkhead.BulkheadRejectedException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;

/** What became of a burst of jobs, each made on a virtual thread of its own. */
record Burst(List<Result> results) {
  enum Outcome {
    SERVED,
    /** Served with the result of an identical call. */
    SHARED,
    SHED,
    THROTTLED,
    FAILED
  }

  record Result(Job.Kind kind, Outcome outcome, Duration latency) {}

  /** A way to make a call. */
  interface Caller {
    /** Returns whether the job was itself sent to the provider. */
    boolean call(Job job) throws IOException;
  }

  static Burst run(List<Job> jobs, Caller caller) throws InterruptedException {
    long start = System.nanoTime();
    List<Callable<Result>> calls =
        jobs.stream().<Callable<Result>>map(job -> () -> call(job, start, caller)).toList();
    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      return new Burst(threads.invokeAll(calls).stream().map(Future::resultNow).toList());
    }
  }

  long count(Outcome outcome) {
    return results.stream().filter(result -> result.outcome() == outcome).count();
  }

  /** Returns the latencies of the calls of one kind that got an answer, shortest first. */
  List<Duration> served(Job.Kind kind) {
    return answered().filter(r -> r.kind() == kind).map(Result::latency).sorted().toList();
  }

  Stream<Result> answered() {
    return results.stream()
        .filter(result -> result.outcome() == Outcome.SERVED || result.outcome() == Outcome.SHARED);
  }

  private static Result call(Job job, long start, Caller caller) throws InterruptedException {
    long arrival = start + job.arrival().toNanos();
    Thread.sleep(Duration.ofNanos(arrival - System.nanoTime()));
    Outcome outcome;
    try {
      outcome = caller.call(job) ? Outcome.SERVED : Outcome.SHARED;
    } catch (BulkheadRejectedException _) {
      outcome = Outcome.SHED;
    } catch (ChatClient.ThrottledException _) {
      outcome = Outcome.THROTTLED;
    } catch (IOException _) {
      outcome = Outcome.FAILED;
    }
    return new Result(job.kind(), outcome, Duration.ofNanos(System.nanoTime() - arrival));
  }
}
